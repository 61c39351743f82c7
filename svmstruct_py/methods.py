"""The ways to train. A new one is a function here, and a line in METHODS."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svmstruct_py.certificate import Certificate
from svmstruct_py.engine import Engine, Examples, LikelihoodTask, Task, Tasks
from svmstruct_py.errors import InputError, UsageError
from svmstruct_py.learners import crf, perceptron
from svmstruct_py.pool import Pool
from svmstruct_py.solving import Plan, Progress, Solution, solve

log = logging.getLogger(__name__)

SMALLEST_SQUARED_NORM = 1e-100

# Training proper, which no longer needs the examples as they were read.
Run = Callable[[Progress], Solution]


@dataclass(frozen=True)
class Method:
    """`flags` are the learner's options that it takes, and `because` says why no others."""

    prepare: Callable[[Engine, Examples, Plan, Pool], Run]
    flags: tuple[str, ...]
    because: str


def _svm(engine: Engine, examples: Examples, plan: Plan, pool: Pool) -> Run:
    task = engine.prepare(examples, plan.rule, pool, plan.seed)
    _check(task)
    return lambda progress: solve(task, plan, pool, progress)


def _crf(engine: Engine, examples: Examples, plan: Plan, pool: Pool) -> Run:
    if plan.c == math.inf:
        raise UsageError("--method crf needs a finite -c: without a prior there may be no optimum.")
    task = engine.prepare_likelihood(examples, pool, plan.seed)
    _check(task)
    c = plan.choose_c(task.scale, len(task.costs))
    return lambda progress: Solution(*crf.run(task, c, plan.stopping, pool, progress), "")


def _perceptron(engine: Engine, examples: Examples, plan: Plan, pool: Pool) -> Run:
    task, passes = engine.prepare_mistakes(examples, pool, plan.seed), plan.stopping.max_iterations
    _check(task)
    return lambda progress: Solution(*perceptron.run(task, passes, plan.seed, progress), "")


def _generative(engine: Engine, examples: Examples, plan: Plan, pool: Pool) -> Run:
    with np.errstate(all="ignore"):
        w, summary = engine.count(examples, plan.smoothing, pool)
    if not np.isfinite(w).all():
        raise InputError("a probability is beyond floating point.", hint="Change --smoothing.")
    log.info("Data: %s", summary)
    return lambda _: Solution(w, replace(Certificate.absent(), converged=True), "")


def _check(task: Task | Tasks | LikelihoodTask) -> None:
    if not isinstance(task, Tasks) and not task.costs.any():
        raise InputError("every example has cost 0.")
    if 0 < task.scale.squared_norm < SMALLEST_SQUARED_NORM:
        raise InputError("the feature values are too small to compute with; scale them up.")
    log.info("Data: %s", task.summary)


STOPPING = ("-c", "-e", "--gap", "--max-iterations")
METHODS = {
    "svm": Method(
        _svm, (*STOPPING, "--solver", "--rescaling", "--squared-slacks"), "counts nothing"
    ),
    "crf": Method(_crf, STOPPING, "maximises the likelihood by L-BFGS"),
    "perceptron": Method(_perceptron, ("--max-iterations",), "has no objective"),
    "generative": Method(_generative, ("--smoothing",), "only counts"),
}
