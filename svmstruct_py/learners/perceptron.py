"""The averaged perceptron (Collins 2002), and its dual form (Freund and Schapire 1999).

It calls the SVM's search, with weights so large that the loss can only break ties. A tie
with the truth is then a mistake, as it must be for training to leave w = 0.
"""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svmstruct_py.core.callbacks import NOTHING, Callback, State
from svmstruct_py.core.certificate import Certificate, Iteration, Stopping
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.perceptron_sweep import PerceptronSweep
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.solver import pieces_of

log = logging.getLogger(__name__)

PASSES = 15
# One step changes a score by at least about this many times a typical loss.
MAGNIFICATION = 2.0**30
ROWS_A_GROUP = 512
VECTORS = ("w", "weights", "lagged")
# A resumed run draws the orders of this many earlier passes again, to end as an unbroken one.
MOST_REPLAYED = 10_000


def run(
    task: Task,
    stopping: Stopping,
    seed: int,
    progress: Callable[[Iteration], None],
    callback: Callback = NOTHING,
    initial: Floats | None = None,
) -> tuple[Floats, Certificate]:
    started, rng = time.perf_counter(), np.random.default_rng(seed)
    # A power of two, so that dividing by it again is exact.
    # Long vectors do not lower it, since a few of them may hide many short ones.
    least = min(task.scale.squared_norm or 1, 1) * task.costs[task.costs > 0].min()
    rate = MAGNIFICATION * 2.0 ** round(math.log2(task.scale.loss) - math.log2(least))
    sweep = PerceptronSweep(task.oracle, rate * task.costs, task.matrix is not None)
    examples, n_passes, mistakes = np.flatnonzero(task.costs), 0, 1
    if (earlier := callback.earlier()) is not None:
        with callback.reading():
            n_passes, mistakes = _restore(sweep, earlier, task)
        for _ in range(min(n_passes, MOST_REPLAYED)):
            rng.permutation(examples)
    elif initial is not None:
        sweep.w[:] = rate * initial
    if task.impute and sweep.w.any() and (following := task.impute(sweep.w)):
        task = following
        sweep.bind(task.oracle)
    limit = stopping.max_iterations or PASSES
    finished = not mistakes or n_passes >= limit
    while not finished:
        before, n_passes = sweep.n_mistakes, n_passes + 1
        (_kernel_pass if task.matrix else _pass)(task, sweep, rng.permutation(examples))
        mistakes = sweep.n_mistakes - before
        if task.impute and (following := task.impute(sweep.w)):
            task = following
            sweep.bind(task.oracle)
        finished = not mistakes or n_passes >= limit or stopping.is_late()
        if callback.wants(finished):
            counts = {"iteration": n_passes, "mistakes": mistakes, "visits": sweep.n_visits}
            callback.keep(counts | {name: getattr(sweep, name).copy() for name in VECTORS})
        seconds = time.perf_counter() - started
        progress(Iteration(n_passes, None, None, 0.0, 0, seconds, mistakes=mistakes))
    if mistakes and n_passes < limit:
        log.warning("--max-time ended the run after pass %d of %d.", n_passes, limit)
    weights = (sweep.weights - sweep.lagged / sweep.n_visits) / rate
    if not np.isfinite(weights).all():
        raise OverflowError
    if task.complete:
        task.complete(weights, task.image(weights))
    return weights, replace(Certificate.absent(), converged=not mistakes, iterations=n_passes)


def _restore(sweep: PerceptronSweep, state: State, task: Task) -> tuple[int, int]:
    for name in VECTORS:
        getattr(sweep, name)[:] = stored.array(state[name], np.float64, task.oracle.size_psi)
    sweep.n_visits = stored.whole(state["visits"], 1, 2**62)
    return stored.whole(state["iteration"]), stored.whole(state["mistakes"])


def _pass(task: Task, sweep: PerceptronSweep, examples: Indices) -> None:
    slacks, bounds = np.zeros((2, task.oracle.n_examples))
    for piece in pieces_of(examples, 1):
        sweep.run(piece, sweep.w, slacks, bounds)


def _kernel_pass(task: Task, sweep: PerceptronSweep, examples: Indices) -> None:
    """A group's steps reach its own scores at once, and all the others' when it is done."""
    assert task.matrix is not None
    starts = np.arange(len(task.costs) + 1) if task.row_starts is None else task.row_starts
    scores, coefficients = task.table_of(sweep.w), task.table_of(sweep.weights)
    sizes = np.diff(starts)[examples]
    # An example larger than a group is alone in its own.
    numbers = np.cumsum(sizes) // ROWS_A_GROUP
    is_first = (np.diff(numbers) > 0) | (sizes[:-1] > ROWS_A_GROUP)
    for group in np.split(examples, np.flatnonzero(is_first) + 1):
        rows = np.concatenate([np.arange(starts[k], starts[k + 1]) for k in group.tolist()])
        sweep.focus(task.matrix.corner(rows if len(group) > 1 else rows[:0]))
        old_scores, old_coefficients = scores[rows], coefficients[rows]
        _pass(task, sweep, group)
        scores[rows] = old_scores
        scores += task.matrix.combine(coefficients[rows] - old_coefficients, rows)
