"""The ways to train. A new one is a function here, and a line in METHODS."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmstruct_py.core.certificate import Certificate
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.core.task import LikelihoodTask, Task, Tasks
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.learners import crf, perceptron
from svmstruct_py.training.fitting import check_task
from svmstruct_py.training.solving import Plan, Progress, Solution, solve

log = logging.getLogger(__name__)


Work = Task | Tasks | LikelihoodTask | Floats


@dataclass(frozen=True)
class Method:
    """`prepare` sets the model up, after which `run` needs the examples no longer.

    `flags` are the learner's options that it takes, and `because` says why no others.
    """

    prepare: Callable[[BatchProblem, Examples, Plan, Pool], Work]
    run: Callable[[Any, Plan, Pool, Progress], Solution]
    flags: tuple[str, ...]
    because: str


def _svm(engine: BatchProblem, examples: Examples, plan: Plan, pool: Pool) -> Task | Tasks:
    check_task(task := engine.prepare(examples, plan.rule, pool, plan.seed))
    return task


def _crf(engine: BatchProblem, examples: Examples, plan: Plan, pool: Pool) -> LikelihoodTask:
    if plan.c == math.inf:
        raise UsageError("--method crf needs a finite -c: without a prior there may be no optimum.")
    check_task(task := engine.prepare_likelihood(examples, pool, plan.seed))
    return task


def _run_crf(task: LikelihoodTask, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    c = plan.choose_c(task)
    return Solution(
        *crf.run(task, c, plan.stopping, pool, progress, plan.callback, plan.initial), ""
    )


def _perceptron(engine: BatchProblem, examples: Examples, plan: Plan, pool: Pool) -> Task:
    check_task(task := engine.prepare_mistakes(examples, pool, plan.seed))
    return task


def _run_perceptron(task: Task, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    found = perceptron.run(task, plan.stopping, plan.seed, progress, plan.callback, plan.initial)
    return Solution(*found, "")


def _generative(engine: BatchProblem, examples: Examples, plan: Plan, pool: Pool) -> Floats:
    with np.errstate(all="ignore"):
        w, summary = engine.count(examples, plan.smoothing, pool)
    if not np.isfinite(w).all():
        raise InputError("a probability is beyond floating point.", hint="Change --smoothing.")
    log.info("Data: %s", summary)
    return w


def _run_generative(w: Floats, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    return Solution(w, replace(Certificate.absent(), converged=True), "")


ITERATING = ("--max-iterations", "--max-time", "--checkpoint", "--init")
OPTIMISING = ("-c", "-e", "--gap", *ITERATING)
METHODS = {
    "svm": Method(
        _svm, solve, (*OPTIMISING, "--solver", "--rescaling", "--squared-slacks"), "counts nothing"
    ),
    "crf": Method(_crf, _run_crf, OPTIMISING, "maximises the likelihood by L-BFGS"),
    "perceptron": Method(_perceptron, _run_perceptron, ITERATING, "has no objective"),
    "generative": Method(_generative, _run_generative, ("--smoothing",), "only counts"),
}
