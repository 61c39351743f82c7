"""Where n-slack keeps w: by slot while its constraints use few of the weights, else whole."""

import numpy as np

from svmstruct_py.core.objective import Objective
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.sparse_weights import SparseOracle
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.working_sets import WorkingSets
from svmstruct_py.learners.pieces import piece_size
from svmstruct_py.learners.svm.solver import Point

# The blocks may list this many slots for each entry of w, which is twice the bytes of w.
SLOTS_A_WEIGHT = 4
# From this size on, an oracle that can read sparse weights gets no others.
SPARSE_FROM = 1 << 24
# A start that has more than this share of the weights is not worth its slots.
DENSE_SHARE = 0.25
SLOTS_A_CALL, BLOCKS_A_CALL = 1 << 16, 2048


class WeightsInUse:
    """Makes the working sets, and is the way between their w and the oracle's."""

    def __init__(
        self, task: Task, objective: Objective, prices: Floats, pool: Pool, by_slot: bool
    ) -> None:
        oracle = task.oracle
        points = task.kernel.points(oracle.n_examples) if task.kernel else None
        self.sets = WorkingSets(oracle, prices, objective.rule.squared, points)
        self.pool, self.size, self.n_examples = pool, oracle.size_psi, oracle.n_examples
        self.may_enter, self.most_slots = by_slot and not task.box, SLOTS_A_WEIGHT * self.size
        is_read_elsewhere = objective.hard or task.hard or task.audit or task.complete
        may_be_sparse = isinstance(oracle, SparseOracle) and not is_read_elsewhere
        if self.may_enter and may_be_sparse and self.size >= SPARSE_FROM:
            self.sets.enter_slots(self.most_slots, None)
            self.may_enter = False

    @property
    def published(self) -> Floats:
        """Return what the oracle takes as w."""
        return self.sets.w if (slots := self.sets.slots) is None else slots.tail

    def publish(self) -> Floats:
        if slots := self.sets.slots:
            starts = range(0, len(slots.w), SLOTS_A_CALL)
            self.pool.each(lambda at: slots.publish(at, at + SLOTS_A_CALL), starts)
        return self.published

    def point(self, squared_norm: float, slacks: Floats, bounds: Floats) -> Point:
        if (slots := self.sets.slots) and slots.sparse:
            return Point(slots.w[1:], squared_norm, slacks, bounds, among=(self.size, slots.places))
        return Point(self.published, squared_norm, slacks, bounds)

    def enter_slots(self) -> None:
        """A dense w gets them after the first passes, which would leave many of them unused."""
        if not self.may_enter:
            return
        sets, used, self.may_enter = self.sets, np.zeros(self.size, bool), False
        starts = range(0, sets.n_listed, BLOCKS_A_CALL)
        counts = self.pool.map(lambda at: sets.mark_weights(at, at + BLOCKS_A_CALL, used), starts)
        if sum(counts) <= self.most_slots:
            sets.enter_slots(self.most_slots, np.flatnonzero(used))
            step = piece_size(self.n_examples, self.pool.threads)
            starts = range(0, self.n_examples, step)
            self.pool.each(lambda at: sets.find_slots(at, at + step), starts)
            sets.list_blocks()

    def entries(self) -> tuple[Indices, Floats]:
        """Return the places and values of the weights that are not 0."""
        numbers = np.flatnonzero(w := self.sets.w)
        return slots.places[numbers - 1] if (slots := self.sets.slots) else numbers, w[numbers]

    def assign(self, places: Indices, values: Floats) -> None:
        if len(places) > DENSE_SHARE * self.size:
            self.sets.leave_slots()
        numbers = slots.numbers(places) if (slots := self.sets.slots) else places
        self.sets.w[numbers] = values
