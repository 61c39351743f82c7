"""The ways to train. A new one is a function here, and a line in METHODS."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from svmstruct_py.core.certificate import Certificate
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Capability, Purpose
from svmstruct_py.core.task import LikelihoodTask, Task, Tasks
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.learners import crf, perceptron
from svmstruct_py.training.fitting import prepare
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


def _prepared(
    method: str,
    capability: Capability,
    problem: BatchProblem,
    examples: Examples,
    plan: Plan,
    pool: Pool,
) -> Any:
    if reason := problem.lacks(capability):
        raise UsageError(f"--method {method} cannot train this problem: {reason}.")
    return prepare(problem, examples, Purpose(capability, plan.rule, plan.seed), pool)


_svm = partial(_prepared, "svm", Capability.ORACLE)
_perceptron = partial(_prepared, "perceptron", Capability.MISTAKES)


def _crf(engine: BatchProblem, examples: Examples, plan: Plan, pool: Pool) -> LikelihoodTask:
    if plan.c == math.inf:
        raise UsageError("--method crf needs a finite -c: without a prior there may be no optimum.")
    task: LikelihoodTask = _prepared("crf", Capability.LIKELIHOOD, engine, examples, plan, pool)
    return task


def _run_crf(task: LikelihoodTask, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    c = plan.choose_c(task)
    return Solution(
        *crf.run(task, c, plan.stopping, pool, progress, plan.callback, plan.initial), ""
    )


def _run_perceptron(task: Task, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    found = perceptron.run(task, plan.stopping, plan.seed, progress, plan.callback, plan.initial)
    return Solution(*found, "")


def _generative(engine: BatchProblem, examples: Examples, plan: Plan, pool: Pool) -> Floats:
    with np.errstate(all="ignore"):
        task = _prepared("generative", Capability.COUNTS, engine, examples, plan, pool)
        w: Floats = task.log_probabilities(plan.smoothing)
    if not np.isfinite(w).all():
        raise InputError("a probability is beyond floating point.", hint="Change --smoothing.")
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
