"""Solving for rising values of C, each from the end of the one before."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from svmstruct_py.core.callbacks import NOTHING, WarmStart
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import SparseVector, Weights
from svmstruct_py.core.task import Task, Tasks
from svmstruct_py.training.loop import Progress
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import for_parts, solve


def solve_path(
    work: Any,
    c_values: Sequence[float],
    plan: Plan,
    pool: Pool,
    progress: Progress = lambda _: None,
    warm: bool = True,
) -> Iterator[tuple[Weights, bool]]:
    """Yield the weights for each C, and whether they have converged."""
    if isinstance(work, Task) and work.parts:
        work, plan = work.parts, for_parts(plan, work.parts)
    if isinstance(work, Tasks):
        yield from _by_task(work, c_values, plan, pool, progress, warm)
        return
    callback = WarmStart() if warm else NOTHING
    for number, c in enumerate(c_values):
        stopping = plan.stopping.with_share(1 / (len(c_values) - number))
        own = replace(plan, c=c, stopping=stopping, callback=callback)
        solution = solve(work, own, pool, progress)
        yield solution.w, solution.certificate.converged


def _by_task(
    tasks: Tasks,
    c_values: Sequence[float],
    plan: Plan,
    pool: Pool,
    progress: Progress,
    warm: bool,
) -> Iterator[tuple[Weights, bool]]:
    """One task's whole path at a time, so that few working sets are held."""
    outer, inner = (Pool(1), pool) if tasks.threaded else (pool, Pool(1))
    count = len(tasks.names)

    def path(number: int) -> list[tuple[Weights, bool]]:
        own = replace(plan, stopping=plan.stopping.with_share(outer.threads / (count - number)))
        found = solve_path(tasks.make(number), c_values, own, inner, progress, warm)
        return [(SparseVector.of(w), converged) for w, converged in found]

    for solutions in zip(*outer.map(path, range(count), count), strict=True):
        weights, converged = zip(*solutions, strict=True)
        yield tasks.join(weights), all(converged)
