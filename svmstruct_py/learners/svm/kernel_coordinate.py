"""The kernel SVM by decomposition, with large working sets (Joachims 1999; Wen et al. 2018).

A round solves the problem in a few hundred rows, from their own corner of the kernel
matrix, and then updates the scores with whole rows of it, on all threads. An iteration
shrinks: its rounds keep up only the scores of the rows that may still move.

A row of `Margins` is here a combination of the kernel's points: one, or two with signs.
"""

from collections.abc import Iterator

import numpy as np

from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.base.numbering import distinct
from svmstruct_py.cython_ext.solvers.box import Box
from svmstruct_py.learners.svm.coordinate import Coordinate
from svmstruct_py.learners.svm.solver import Point

WORKING_SET = 512
# A round, and an iteration, end when the largest violation has fallen to this share.
ROUND_SHRINKAGE, ITERATION_SHRINKAGE, LEAST_SHRINKAGE = 0.1, 0.4, 0.05
STEPS_A_ROW = 20
# Random sets give way to the steepest once so few of their rows move.
FEW_MOVED = 32
# Shrinking empties the cache, so it waits until the rows are down to this share.
WORTH_SHRINKING = 0.7


class KernelCoordinate(Coordinate):
    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        assert task.matrix is not None
        self.matrix = self.near_matrix = task.matrix
        self.take_beta()
        self.active: Mask = np.zeros(len(self.beta), bool)
        self.near: Mask = np.zeros(self.matrix.n_rows, bool)  # the points of the active rows
        self.active_rows = self.margins.rows  # over those points

    def take_beta(self) -> None:
        self.coefficients = self.combined(self.beta)
        self.w = self.task.image(self.coefficients) if self.beta.any() else self.coefficients.copy()
        self.update_gradient(self.w)

    def ascend(self) -> Point:
        self._shrink()
        rows, near = np.flatnonzero(self.active), np.flatnonzero(self.near)
        active = ActiveRows(self, rows)
        moved, bias = np.zeros(len(near)), self.margins.bias
        is_cold = self.latest is None and len(rows) > WORKING_SET and not self.beta.any()
        for chosen in self._random_sets(active) if is_cold else self._steepest_sets(active):
            change, total = self._solve(rows[chosen], active.gradient[chosen])
            active.take_bounds(chosen)
            step = self.near_matrix.combine(change[:, None])[:, 0]
            moved += step
            self.w[-1] += bias * total
            active.gradient -= step if active.are_points else self.active_rows.scores(step, 1)[:, 0]
            active.gradient -= bias**2 * total
            self.work += len(chosen) * (len(near) + 3 * STEPS_A_ROW * WORKING_SET)
            if self.deadline.is_near():
                break

        self.w[near] += moved
        before, self.coefficients = self.coefficients, self.combined(self.beta)
        if len(far := np.flatnonzero(~self.near)):
            change = (self.coefficients - before)[:-1, None]
            self.w[far] += self.matrix.columns(far).combine(change)[:, 0]
        return self.point(self.beta, self.w.copy(), self.coefficients.copy())

    def candidates(self) -> Indices:
        """Take the support vectors, and as many again of the rows that come nearest to that."""
        rows = super().candidates()
        count = 2 * self.n_constraints() + WORKING_SET
        if len(rows) <= count:
            return rows
        slacks = self.margins.signs * (
            self.gradient - self.intercept(self.beta) * self.margins.free
        )
        return rows[np.sort(_largest(np.where(self.beta != 0, np.inf, slacks)[rows], count))]

    def squared_norm(self, beta: Floats) -> float:
        coefficients = self.combined(beta)
        return dot(coefficients, self.task.image(coefficients))

    def _shrink(self) -> None:
        """Leave out the rows that are pressed to a bound by more than any other violates."""
        up, down = self.slopes(self.beta)
        if self.margins.free:
            wanted = (up > -down.max()) | (down > -up.max())
        else:
            wanted = np.maximum(up, down) > -self.violation(up, down)
        urgent = np.argmax(up), np.argmax(down)
        is_missing = not self.active[[k for k in urgent if wanted[k]]].all()
        if is_missing or wanted.sum() < WORTH_SHRINKING * self.active.sum():
            indptr, points, factors = self.margins.rows.take(np.flatnonzero(wanted)).arrays()
            self.active, self.near = wanted, np.bincount(points, minlength=len(self.near)) > 0
            places, near = np.cumsum(self.near, dtype=np.int32) - 1, np.flatnonzero(self.near)
            self.active_rows = FeatureRows(indptr, places[points], factors, len(near))
            self.near_matrix = self.matrix.columns(near, cached=True)

    def _random_sets(self, active: "ActiveRows") -> Iterator[Indices]:
        """Take each row once. Far from the optimum the steepest rows are alike, and few move."""
        order = self.rng.permutation(len(active.rows))
        for chosen in np.array_split(order, -(-len(order) // WORKING_SET)):
            yield np.sort(chosen)
            if np.count_nonzero(self.beta[active.rows[chosen]]) < FEW_MOVED:
                return

    def _steepest_sets(self, active: "ActiveRows") -> Iterator[Indices]:
        # Rounds on few rows are cheap beside bringing the others up to date, so they go further.
        shrinkage = max(ITERATION_SHRINKAGE * self.near.mean(), LEAST_SHRINKAGE)
        chosen, enough = active.rows[:0], shrinkage * self.violation(*active.slopes())
        for _ in range(20 + 4 * len(active.rows) // WORKING_SET):
            up, down = active.slopes()
            if self.violation(up, down) <= enough:
                return
            yield (chosen := self._choose(up, down, chosen))
        self.is_crawling = True

    def _choose(self, up: Floats, down: Floats, last: Indices) -> Indices:
        """Take the steepest of the active rows, and some of the last set that are off bounds."""
        if len(up) <= WORKING_SET:
            return np.arange(len(up))
        last = last[np.minimum(up[last], down[last]) > -np.inf]
        last = self.rng.permutation(last)[: WORKING_SET // 2]
        slopes = (up, down) if self.margins.free else (np.maximum(up, down),)
        count = (WORKING_SET - len(last)) // len(slopes)
        steepest = [_largest(slope, count) for slope in slopes]
        return np.asarray(distinct(np.concatenate([last, *steepest])))

    def _solve(self, rows: Indices, gradient: Floats) -> tuple[Floats, float]:
        """Improve β in some rows. Return the change of the points' coefficients, and of Σβ."""
        chosen = self.margins.rows.take(rows)
        gram = self.matrix.among(chosen)
        if self.margins.bias:
            gram += self.margins.bias**2
        beta = self.beta[rows]
        box = Box(gram, beta, gradient, self.lower[rows], self.upper[rows], self.margins.free)
        box.run(ROUND_SHRINKAGE * box.violation(), STEPS_A_ROW * WORKING_SET)
        change, self.beta[rows] = beta - self.beta[rows], beta
        return chosen.combine(change), float(change.sum())


class ActiveRows:
    """What the rounds of an iteration read, side by side."""

    def __init__(self, solver: KernelCoordinate, rows: Indices) -> None:
        self.solver, self.rows = solver, rows
        self.gradient = solver.gradient[rows]
        _, points, factors = solver.active_rows.arrays()
        self.are_points = factors is None and np.array_equal(points, np.arange(len(rows)))
        self.rising, self.falling = np.empty((2, len(rows)))  # 0 where β can, and else -inf
        self.take_bounds(np.arange(len(rows)))

    def take_bounds(self, changed: Indices) -> None:
        solver, rows = self.solver, self.rows[changed]
        self.rising[changed] = np.where(solver.beta[rows] < solver.upper[rows], 0, -np.inf)
        self.falling[changed] = np.where(solver.beta[rows] > solver.lower[rows], 0, -np.inf)

    def slopes(self) -> tuple[Floats, Floats]:
        return self.rising + self.gradient, self.falling - self.gradient


def _largest(values: Floats, count: int) -> Indices:
    """Ties take the first, whichever way this NumPy partitions."""
    least = np.partition(values, -count)[-count]
    return np.concatenate([np.flatnonzero(values > least), np.flatnonzero(values == least)])[:count]
