"""The kernel SVM by decomposition, with large working sets (Joachims 1999; Wen et al. 2018).

A round solves the problem in a few hundred rows, from their own corner of the kernel
matrix, and then updates the scores with whole rows of it, on all threads. An iteration
shrinks: its rounds keep up only the scores of the rows that may still move.

A row of `Margins` is here a combination of the kernel's points: one, or two with signs.
"""

import numpy as np

from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.solvers.coordinates import solve_box
from svmstruct_py.learners.svm.coordinate import Coordinate
from svmstruct_py.learners.svm.solver import Point

WORKING_SET = 512
# A round, and an iteration, end when the largest violation has fallen to this share.
ROUND_SHRINKAGE, ITERATION_SHRINKAGE = 0.1, 0.4
STEPS_A_ROW = 20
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
        self.active_rows = self.margins.rows
        # Breaks the ties of the first rounds, which would otherwise follow the file's order.
        self.jitter = 1e-12 * self.rng.random(len(self.beta))

    def take_beta(self) -> None:
        self.coefficients = self.combined(self.beta)
        self.w = self.task.image(self.coefficients) if self.beta.any() else self.coefficients.copy()
        self.update_gradient(self.w)

    def ascend(self) -> Point:
        self._shrink()
        rows, near = np.flatnonzero(self.active), np.flatnonzero(self.near)
        chosen, bias = rows[:0], self.margins.bias
        enough = ITERATION_SHRINKAGE * self.violation(*self.slopes(self.beta, rows))
        for _ in range(20 + 4 * len(rows) // WORKING_SET):
            up, down = self.slopes(self.beta, rows)
            if self.violation(up, down) <= enough:
                break
            chosen = self._choose(rows, up, down, chosen)
            points, change, total = self._solve(chosen)
            self.w[near] += self.near_matrix.combine(change[:, None], points)[:, 0]
            self.w[-1] += bias * total
            self.work += len(chosen) * (len(near) + 3 * STEPS_A_ROW * WORKING_SET)
            scores = self.active_rows.scores(self.w[:-1], 1)[:, 0]
            self.gradient[rows] = self.targets[rows] - scores - bias * self.w[-1]
            if self.deadline.is_near():
                break
        else:
            self.is_crawling = True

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
            self.active, self.active_rows = wanted, self.margins.rows.take(np.flatnonzero(wanted))
            self.near = np.bincount(self.active_rows.arrays()[1], minlength=len(self.near)) > 0
            self.near_matrix = self.matrix.columns(np.flatnonzero(self.near), cached=True)

    def _choose(self, rows: Indices, up: Floats, down: Floats, last: Indices) -> Indices:
        """Take the steepest rows, and some of the last set that are off their bounds."""
        if len(rows) <= WORKING_SET:
            return rows
        last = last[(self.lower[last] < self.beta[last]) & (self.beta[last] < self.upper[last])]
        last = self.rng.permutation(last)[: WORKING_SET // 2]
        slopes = (up, down) if self.margins.free else (np.maximum(up, down),)
        count, jitter = (WORKING_SET - len(last)) // len(slopes), self.jitter[rows]
        steepest = [rows[_largest(slope + jitter, count)] for slope in slopes]
        return np.unique(np.concatenate([last, *steepest]))

    def _solve(self, rows: Indices) -> tuple[Indices, Floats, float]:
        """Improve β in some rows. Return their points, those coefficients' change, and Σβ's."""
        indptr, used, values = self.margins.rows.take(rows).arrays()
        points, places = np.unique(used.astype(np.int64), return_inverse=True)
        local = FeatureRows(indptr, places.astype(np.int32), values, len(points))
        gram = self.matrix.columns(points).rows(points)
        if values is not None or not np.array_equal(points, used):
            half = local.scores(gram.ravel(), len(points))
            gram = local.scores(half.T.ravel(), len(rows))
        if self.margins.bias:
            gram += self.margins.bias**2
        beta, gradient = self.beta[rows], self.gradient[rows]
        lower, upper, steps = self.lower[rows], self.upper[rows], STEPS_A_ROW * WORKING_SET
        solve_box(gram, beta, gradient, lower, upper, self.margins.free, ROUND_SHRINKAGE, steps)
        change, self.beta[rows] = beta - self.beta[rows], beta
        return points, local.combine(change), float(change.sum())


def _largest(values: Floats, count: int) -> Indices:
    """Ties take the first, whichever way this NumPy partitions."""
    least = np.partition(values, -count)[-count]
    return np.concatenate([np.flatnonzero(values > least), np.flatnonzero(values == least)])[:count]
