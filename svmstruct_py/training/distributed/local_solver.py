"""One shard's part of a round: the n-slack solver, run against weights that are shared."""

from typing import NamedTuple

import numpy as np

from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.learners.svm.n_slack import CHEAP_BYTES, NSlack
from svmstruct_py.training.distributed.link import Fresh, Link
from svmstruct_py.training.distributed.sums import Sums

# The first rounds search as they go, as the first passes do on one machine.
ONLINE_ROUNDS = 2
MOST_PASSES = 10


class Update(NamedTuple):
    """A shard's round. Its `Link` has what that added to Σ α ΔΨ.

    `bound` is its part of the dual, less the norm's. `gap` is what its working sets held before
    their last pass.
    """

    fresh: Fresh
    bound: float
    gap: float


class Slacks(NamedTuple):
    """A shard's parts of the mean slack and of the mean that the objective prices."""

    mean: float
    priced: float
    n_constraints: int


class LocalSolver(NSlack):
    """With the step size s, a change in α moves w s times as far: a damping of 1/s.

    The working sets' w has a slot for every weight that any shard has moved, since the oracle
    reads them all. Between calls it is 0 elsewhere, which shows what else a round has moved.
    """

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        self.weights.enter_slots()
        self.n_rounds = 0
        self._link: Link | None = None

    def link(self, sums: Sums) -> Link:
        """The solver outlasts an attempt, and the sums do not."""
        if self._link is None or self._link.sums is not sums:
            self._link = Link(sums, self.sets)
            self.sets.w.fill(0)
        return self._link

    def improve(self, sums: Sums, step: float) -> Update:
        sets = self.sets
        self.link(sums).assign(sums.w)
        sets.damping = 1 / step
        if self.n_rounds < ONLINE_ROUNDS:
            self._search_online()
        self.n_rounds += 1
        *_, gap = self._plain_passes(min(1 + CHEAP_BYTES // (sets.n_bytes + 1), MOST_PASSES))
        return Update(self.link(sums).take(sets.w, sums.w, step), sets.dual_without_norm(), gap)

    def restate(self, sums: Sums) -> Update:
        """Return all of Σ α ΔΨ, to sums that have had none of it."""
        (link := self.link(sums)).numbers()  # which may lengthen the working sets' vectors
        fresh = link.take(self.sets.total(), np.zeros(len(sums.places)), 1.0)
        return Update(fresh, self.sets.dual_without_norm(), 0.0)

    def search_shared(self, sums: Sums, w: Floats) -> Slacks:
        """`w` is by the slots of `sums`."""
        self.link(sums).assign(w)
        return self._slacks(audited=False)

    def search_at(self, w: Packed, audited: bool) -> Slacks:
        self.sets.w.fill(0)
        self.weights.assign(w.indices(), w.values)
        found = self._slacks(audited)
        self.sets.w.fill(0)
        return found

    def _slacks(self, audited: bool) -> Slacks:
        slacks, shares = self.search_all(w := self.weights.publish())[0], self.objective.shares
        if self.task.hard:
            slacks = self.task.hard.excused(slacks)
        if audited and self.task.audit:
            slacks = self.task.audit(w, slacks)
        priced = slacks**2 if self.objective.rule.squared else slacks
        return Slacks(dot(shares, slacks), dot(shares, priced), self.sets.n_constraints)
