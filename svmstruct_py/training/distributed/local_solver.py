"""One shard's part of a round: the n-slack solver, run against weights that are shared."""

from typing import NamedTuple

import numpy as np

from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.learners.svm.n_slack import CHEAP_BYTES, NSlack

# The first rounds search as they go, as the first passes do on one machine.
ONLINE_ROUNDS = 2
MOST_PASSES = 10


class Update(NamedTuple):
    """What a round added to a shard's Σ α ΔΨ, and its part of the dual, less the norm's.

    `change` is for the weights that the shard has moved before, and `fresh` for the others.
    `gap` is what its working sets held before their last pass.
    """

    change: Packed
    fresh: Packed
    bound: float
    gap: float


class Slacks(NamedTuple):
    """A shard's parts of the mean slack and of the mean that the objective prices."""

    mean: float
    priced: float
    n_constraints: int


class LocalSolver(NSlack):
    """With the step size s, a change in α moves w s times as far: a damping of 1/s.

    Most rounds bring only the weights that this shard has `moved`. The others stay as they were
    last sent. The working sets' w is 0 between calls, which shows what a round has changed.
    """

    by_slot = False

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        self.n_rounds = 0
        self.moved = self.places = np.zeros(0, np.int64)
        self.values = np.zeros(0)

    def improve(self, w: Packed | Floats, step: float) -> Update | None:
        """A solver that has just replaced a lost one cannot follow until it has restated."""
        sets = self.sets
        if not isinstance(w, Packed) and len(w) != len(self.moved):
            return None
        self._spread(w if isinstance(w, Packed) else None)
        before = sets.w[self.moved] if isinstance(w, Packed) else w
        sets.w[self.moved] = before
        sets.damping = 1 / step
        if self.n_rounds < ONLINE_ROUNDS:
            self._search_online()
        self.n_rounds += 1
        *_, gap = self._passes(min(1 + CHEAP_BYTES // (sets.n_bytes + 1), MOST_PASSES))
        change = sets.w[self.moved] - before
        sets.w[self.places] -= self.values
        sets.w[self.moved] = 0
        return self._update(change, sets.w, step, gap)

    def restate(self) -> Update:
        """Return all of Σ α ΔΨ, as if this were the first round."""
        self.moved = np.zeros(0, np.int64)
        return self._update(np.zeros(0), self.sets.total(), 1.0, 0.0)

    def search(self, w: Packed, audited: bool) -> Slacks:
        self._spread(w)
        slacks, shares = self.search_all(self.sets.w)[0], self.objective.shares
        if self.task.hard:
            slacks = self.task.hard.excused(slacks)
        if audited and self.task.audit:
            slacks = self.task.audit(self.sets.w, slacks)
        self.sets.w[self.places] = 0
        priced = slacks**2 if self.objective.rule.squared else slacks
        return Slacks(dot(shares, slacks), dot(shares, priced), self.sets.n_constraints)

    def _spread(self, w: Packed | None) -> None:
        if w is not None:
            self.places, self.values = w.indices(), w.values
        self.sets.w[self.places] = self.values

    def _update(self, change: Floats, rest: Floats, step: float, gap: float) -> Update:
        """Take the entries out of `rest`."""
        places = np.flatnonzero(rest != 0)
        fresh = Packed.at(places, rest[places] / step, len(rest))
        rest[places] = 0
        self.moved = np.insert(self.moved, np.searchsorted(self.moved, places), places)
        return Update(Packed.of(change / step), fresh, self.sets.dual_without_norm(), gap)
