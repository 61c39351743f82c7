"""The kernel SVM by decomposition, with large working sets (Joachims 1999; Wen et al. 2018).

A round solves the problem in a few hundred rows, from their own corner of the kernel
matrix, and then updates the gradient with whole rows, on all threads. An iteration
shrinks: its rounds keep up only the gradient of the rows that may still move.
"""

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.coordinates import solve_box
from svmstruct_py.engine import Task
from svmstruct_py.kernels.matrix import KernelMatrix
from svmstruct_py.learners.coordinate import Coordinate
from svmstruct_py.learners.solver import Point
from svmstruct_py.objective import Objective, dot
from svmstruct_py.pool import Pool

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
        self.matrix = task.matrix
        self.beta, self.gradient = np.zeros(len(self.targets)), self.targets.copy()
        self.active: Mask = np.zeros(len(self.targets), bool)
        self.towards_active = self.matrix
        # Breaks the ties of the first rounds, which would otherwise follow the file's order.
        self.jitter = 1e-12 * self.rng.random(len(self.targets))

    def iterate(self, gap: float) -> Point:
        self._shrink()
        rows, before = np.flatnonzero(self.active), self.beta.copy()
        chosen = rows[:0]
        enough = ITERATION_SHRINKAGE * self._violation(*self._slopes(rows))
        for _ in range(20 + 4 * len(rows) // WORKING_SET):
            up, down = self._slopes(rows)
            if self._violation(up, down) <= max(enough, 0):
                break
            chosen = self._choose(rows, up, down, chosen)
            change = self._solve(chosen)
            self.gradient[rows] -= self._times(self.towards_active, change, chosen)
        if len(rest := np.flatnonzero(~self.active)):
            self.gradient[rest] -= self._times(self.matrix.columns(rest), self.beta - before)

        bias = self.margins.bias * self.beta.sum()
        scores = self.targets - self.gradient - self.margins.bias * bias
        return self.point(self.beta, np.append(scores, bias), np.append(self.beta, bias))

    def squared_norm(self, beta: Floats) -> float:
        rows = np.flatnonzero(beta)
        return dot(beta[rows], self._times(self.matrix.columns(rows), beta))

    def _times(self, matrix: KernelMatrix, beta: Floats, rows: Indices | None = None) -> Floats:
        product: Floats = matrix.combine(beta[:, None], rows)[:, 0]
        return product + self.margins.bias**2 * float(beta.sum())

    def _slopes(self, rows: Indices | slice) -> tuple[Floats, Floats]:
        """Return the dual's slope as each β rises, and as it falls; -inf where it cannot."""
        beta, gradient = self.beta[rows], self.gradient[rows]
        up = np.where(beta < self.upper[rows], gradient, -np.inf)
        return up, np.where(beta > self.lower[rows], -gradient, -np.inf)

    def _violation(self, up: Floats, down: Floats) -> float:
        tops = float(up.max(initial=-np.inf)), float(down.max(initial=-np.inf))
        return sum(tops) if self.margins.free else max(tops)

    def _shrink(self) -> None:
        """Leave out the rows that are pressed to a bound by more than any other violates."""
        up, down = self._slopes(slice(None))
        if self.margins.free:
            wanted = (up > -down.max()) | (down > -up.max())
        else:
            wanted = np.maximum(up, down) > -self._violation(up, down)
        urgent = np.argmax(up), np.argmax(down)
        is_missing = not self.active[[k for k in urgent if wanted[k]]].all()
        if is_missing or wanted.sum() < WORTH_SHRINKING * self.active.sum():
            self.active = wanted
            self.towards_active = self.matrix.columns(np.flatnonzero(wanted), cached=True)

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

    def _solve(self, rows: Indices) -> Floats:
        """Improve β in some rows; return the change."""
        gram = self.matrix.columns(rows).rows(rows)
        if self.margins.bias:
            gram += self.margins.bias**2
        beta, gradient = self.beta[rows], self.gradient[rows]
        lower, upper, steps = self.lower[rows], self.upper[rows], STEPS_A_ROW * WORKING_SET
        solve_box(gram, beta, gradient, lower, upper, self.margins.free, ROUND_SHRINKAGE, steps)
        change, self.beta[rows] = beta - self.beta[rows], beta
        return change


def _largest(values: Floats, count: int) -> Indices:
    """Ties take the first, whichever way this NumPy partitions."""
    least = np.partition(values, -count)[-count]
    return np.concatenate([np.flatnonzero(values > least), np.flatnonzero(values == least)])[:count]
