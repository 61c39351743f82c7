"""One shard's part of a round: the n-slack solver, run against weights that are shared."""

from typing import NamedTuple

import numpy as np

from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.learners.svm.n_slack import CHEAP_BYTES, NSlack

# The first rounds search as they go, as the first passes do on one machine.
ONLINE_ROUNDS = 2
MOST_PASSES = 10


class Update(NamedTuple):
    """What a round added to a shard's Σ α ΔΨ, and its part of the dual, less the norm's.

    `fresh` are those of the `places` that it had not moved before. `gap` is what its working sets
    held before their last pass.
    """

    places: Indices
    change: Floats
    fresh: Indices
    bound: float
    gap: float


class Slacks(NamedTuple):
    """A shard's parts of the mean slack and of the mean that the objective prices."""

    mean: float
    priced: float
    n_constraints: int


class LocalSolver(NSlack):
    """With the step size s, a change in α moves w s times as far: a damping of 1/s.

    The working sets' w is 0 between calls, which shows what a round has changed.
    """

    by_slot = False

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        self.n_rounds, self.moved = 0, np.zeros(task.oracle.size_psi, bool)

    def improve(self, places: Indices, w: Floats, step: float) -> Update:
        sets = self.sets
        sets.w[places], sets.damping = w, 1 / step
        if self.n_rounds < ONLINE_ROUNDS:
            self._search_online()
        self.n_rounds += 1
        *_, gap = self._passes(min(1 + CHEAP_BYTES // (sets.n_bytes + 1), MOST_PASSES))
        sets.w[places] -= w
        return self._update(sets.w, step, gap)

    def restate(self) -> Update:
        """Return all of Σ α ΔΨ, as if this were the first round."""
        self.moved[:] = False
        return self._update(self.sets.total(), 1.0, 0.0)

    def search(self, places: Indices, w: Floats, audited: bool) -> Slacks:
        self.sets.w[places] = w
        slacks, shares = self.search_all(self.sets.w)[0], self.objective.shares
        if self.task.hard:
            slacks = self.task.hard.excused(slacks)
        if audited and self.task.audit:
            slacks = self.task.audit(self.sets.w, slacks)
        self.sets.w[places] = 0
        priced = slacks**2 if self.objective.rule.squared else slacks
        return Slacks(dot(shares, slacks), dot(shares, priced), self.sets.n_constraints)

    def _update(self, moves: Floats, step: float, gap: float) -> Update:
        """Take the entries out of `moves`."""
        places = np.flatnonzero(moves != 0)
        change, fresh = moves[places] / step, places[~self.moved[places]]
        moves[places], self.moved[fresh] = 0, True
        return Update(places, change, fresh, self.sets.dual_without_norm(), gap)
