"""From examples to what a learner works on."""

import logging

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Capability, Purpose
from svmstruct_py.core.task import CountTask, LikelihoodTask, Task, Tasks, Work
from svmstruct_py.cython_ext.base.arrays import Floats

log = logging.getLogger(__name__)

SMALLEST_SQUARED_NORM = 1e-100


def prepare(problem: BatchProblem, examples: Examples, purpose: Purpose, pool: Pool) -> Work:
    """Fit the problem to the examples, and bind it to them. They are not needed after that."""
    work: Task | Tasks | LikelihoodTask
    if purpose.capability is Capability.COUNTS:
        log.info("Data: %s", problem.count(examples, None, pool)[1])

        def log_probabilities(smoothing: float | None) -> Floats:
            return problem.count(examples, smoothing, pool)[0]

        return CountTask(log_probabilities)
    if purpose.capability is Capability.LIKELIHOOD:
        work = problem.prepare_likelihood(examples, pool, purpose.seed)
    elif purpose.capability is Capability.MISTAKES:
        work = problem.prepare_mistakes(examples, pool, purpose.seed)
    else:
        work = problem.prepare(examples, purpose.rule, pool, purpose.seed)
    check_task(work)
    return work


def check_task(task: Task | Tasks | LikelihoodTask) -> None:
    if not isinstance(task, Tasks) and not task.costs.any():
        raise InputError("every example has cost 0.")
    if 0 < task.scale.squared_norm < SMALLEST_SQUARED_NORM:
        raise InputError("the feature values are too small to compute with; scale them up.")
    log.info("Data: %s", task.summary)
