"""The n-slack cutting plane under a kernel.

In place of w it keeps every row's scores, so a search costs no kernel value. The blocks
are optimised a few hundred rows at a time, from those rows' own corner of the kernel
matrix, and the steps then reach the other scores together, on all threads.
"""

import numpy as np

from svmstruct_py.core.objective import Objective
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.learners.svm.n_slack import NSlack
from svmstruct_py.learners.svm.solver import Point

ROWS_A_GROUP = 512
# Passes over a group end when its gap has fallen to this share.
MOST_PASSES, SHRINKAGE = 6, 0.2
# Shrinking: an iteration leaves out the examples that together hold this share of the gap.
# It keeps a few groups, because examples that have just been solved hold none.
SETTLED, LEAST_GROUPS = 0.1, 2


class KernelNSlack(NSlack):
    by_slot = False

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        assert task.matrix is not None
        self.matrix = task.matrix
        self.coefficients = np.zeros(task.oracle.size_psi)
        self.scores, self.steps = task.table_of(self.sets.w), task.table_of(self.sets.steps)

    def iterate(self, gap: float) -> Point:
        size = max(ROWS_A_GROUP * self.task.oracle.n_examples // self.matrix.n_rows, 1)
        examples = self.rng.permutation(self._unsettled(LEAST_GROUPS * size))
        slacks, bounds = np.zeros((2, self.task.oracle.n_examples))
        for at in range(0, len(examples), size):
            group = examples[at : at + size]
            self.sweeps[0].run(group, self.sets.w, slacks, bounds)
            self.owners = self.sets.list_blocks()
            self._optimise_blocks(np.flatnonzero(np.isin(self.owners, group)))
            if self.deadline.is_near():
                break
        self.iteration += 1
        self.coefficients[self.scores.size :] = self.sets.w[self.scores.size :]
        self.point = Point.at(self.sets.w, self.coefficients, *self.search_all(self.sets.w))
        return self.point

    def dual(self, recompute: bool = False) -> float:
        return self.sets.dual_without_norm() - self.point.squared_norm / 2

    def take_sum(self, total: Floats) -> None:
        self.coefficients, self.sets.w[:] = total, self.task.image(total)

    def _unsettled(self, fewest: int) -> Indices:
        if self.iteration == 0:
            return self.examples
        gaps = np.bincount(self.owners, np.maximum(self.sets.measure(), 0))
        holders = np.unique(self.owners)
        order = holders[np.argsort(gaps[holders], kind="stable")]
        count = int(np.sum(np.cumsum(gaps[order]) > SETTLED * gaps.sum()))
        return np.asarray(order[-max(count, fewest) :])

    def _optimise_blocks(self, blocks: Indices) -> None:
        rows = self.sets.rows_of(blocks)
        if len(rows) > 2 * ROWS_A_GROUP and len(blocks) > 1:
            for half in np.array_split(blocks, 2):
                self._optimise_blocks(half)
            return
        # One block of any size can take its first step from its own Gram matrix.
        near, n_passes = (rows, MOST_PASSES) if len(rows) <= 2 * ROWS_A_GROUP else (rows[:0], 1)
        self.sets.focus(self.matrix.corner(near))
        before, gaps, enough = self.scores[near], np.zeros(len(self.owners)), 0.0
        for number in range(n_passes):
            self.sets.optimise(self.rng.permutation(blocks), gaps)
            if (left := gaps[blocks].sum()) <= enough:
                break
            enough = enough if number else SHRINKAGE * left

        steps, self.steps[rows] = self.steps[rows], 0
        self.task.table_of(self.coefficients)[rows] += steps
        self.scores[near] = before
        self.scores += self.matrix.combine(steps, rows)
