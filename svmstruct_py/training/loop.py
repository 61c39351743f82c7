"""The training loop: stopping, limits, progress and saved states, for every learner."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from svmstruct_py.core.callbacks import Callback, State
from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.errors import InputError, Message
from svmstruct_py.core.learner import Learner, Solution
from svmstruct_py.core.sparse_vector import values_of
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.models import stored

Progress = Callable[[Iteration], None]


@contextmanager
def reporting_overflow() -> Iterator[None]:
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            yield
    except OverflowError:
        hint = Message("Lower {c}, or give {scale:standard}.")
        raise InputError("the scores overflowed.", hint=hint) from None


def run(
    learner: Learner[Any], callback: Callback, initial: Floats | None, progress: Progress
) -> Solution:
    """Go on from the callback's state, or else start near `initial`, or else at 0."""
    started, stopping, finished = time.perf_counter(), learner.stopping, not learner.iterates
    if (state := callback.load()) is not None:
        with callback.reading():
            finished = _resume(learner, state)
    elif initial is not None:
        learner.start_near(initial)
    while not finished:
        learner.iteration += 1
        learner.step()
        last = _is_at_limit(learner) or stopping.is_late(learner.seconds_to_finish)
        learner.judge(last := last or learner.has_stalled)
        finished = learner.converged or last
        primal, dual, constraints, mistakes = learner.bounds()
        if not math.isfinite((primal or 0.0) + (dual or 0.0)):
            raise OverflowError
        if callback.is_due(finished):
            own = {"c": learner.finite_c} if learner.has_objective else {}
            callback.save({**learner.state(), **own, "iteration": learner.iteration})
        allowed, seconds = stopping.allowed_gap(learner.c, primal or 0.0), time.perf_counter()
        line = learner.iteration, primal, dual, allowed, constraints, seconds - started
        progress(Iteration(*line, mistakes=mistakes))
    solution = learner.solution()
    if not np.isfinite(values_of(solution.w)).all():
        raise OverflowError
    return solution


def _resume(learner: Learner[Any], state: State) -> bool:
    """Say whether the run has finished already. A state for another C is only a warm start."""
    growth = learner.finite_c / stored.real(state["c"]) if learner.has_objective else 1
    learner.iteration = stored.whole(state["iteration"]) if growth == 1 else 0
    learner.restore(state, growth)
    if not learner.iteration or (learner.has_objective and learner.bounds().primal is None):
        return False
    learner.judge(last := _is_at_limit(learner))
    return learner.converged or last


def _is_at_limit(learner: Learner[Any]) -> bool:
    return learner.iteration >= (learner.stopping.max_iterations or learner.default_max_iterations)
