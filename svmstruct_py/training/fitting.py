"""From examples to what a learner works on."""

import logging
from collections.abc import Callable

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import HookError, InputError
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Purpose
from svmstruct_py.core.task import CountTask, Task, Tasks, Work
from svmstruct_py.data_formats.errors import Message

log = logging.getLogger(__name__)

SMALLEST_SQUARED_NORM = 1e-100

# Is given the examples in the problem's own form, once that is fitted.
Fitted = Callable[[Examples], None]


def prepare(
    problem: BatchProblem,
    examples: Examples,
    purpose: Purpose,
    pool: Pool,
    fitted: Fitted | None = None,
) -> Work:
    """Fit the problem to the examples, and bind it to them. They are not needed after that."""
    data = problem.fit_alone(examples, purpose, pool)
    if fitted:
        fitted(data.examples)
    work = problem.bind(data, purpose)
    check_work(work, problem.summary)
    if (
        isinstance(work, Task)
        and not problem.is_builtin
        and work.oracle.size_psi != problem.size_psi
    ):
        raise HookError(
            f"the problem {problem.name} sets size_psi to {problem.size_psi:,}, "
            f"but its oracle has {work.oracle.size_psi:,} weights."
        )
    return work


def check_work(work: Work, summary: str | Message) -> None:
    if not isinstance(work, CountTask):
        if not isinstance(work, Tasks) and not work.costs.any():
            raise InputError("every example has cost 0.")
        if 0 < work.scale.squared_norm < SMALLEST_SQUARED_NORM:
            raise InputError("the feature values are too small to compute with; scale them up.")
    if summary:
        log.info("Data: %s", summary)
