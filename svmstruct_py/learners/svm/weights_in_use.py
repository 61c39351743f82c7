"""Where n-slack keeps w: by slot while its constraints use few of the weights, else whole."""

import numpy as np

from svmstruct_py.core.objective import Objective
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.sparse_weights import SparseOracle
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.working_sets import WorkingSets
from svmstruct_py.learners.svm.solver import Point

# The blocks may list this many slots for each entry of w, which is twice the bytes of w.
SLOTS_A_WEIGHT = 4
# From this size on, an oracle that can read sparse weights gets no others.
SPARSE_FROM = 1 << 24
# A start that has more than this share of the weights is not worth its slots.
DENSE_SHARE = 0.25
SLOTS_A_CALL, BLOCKS_A_CALL = 1 << 16, 4096


class WeightsInUse:
    """Makes the working sets, and is the way between their w and the oracle's."""

    def __init__(
        self, task: Task, objective: Objective, prices: Floats, pool: Pool, by_slot: bool
    ) -> None:
        oracle = task.oracle
        points = task.kernel.points(oracle.n_examples) if task.kernel else None
        self.sets = WorkingSets(oracle, prices, objective.rule.squared, points)
        self.pool, self.size, self.may_enter = pool, oracle.size_psi, by_slot and not task.box
        is_read_elsewhere = objective.hard or task.hard or task.audit or task.complete
        if isinstance(oracle, SparseOracle) and self.size >= SPARSE_FROM and not is_read_elsewhere:
            self._enter(is_sparse=True)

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

    def clear_unused(self) -> None:
        """Set w and v to 0 in the slots that no listed block has any longer.

        A dense w gets its slots here, since the first passes would leave many of them unused.
        """
        if self.may_enter:
            self._enter(is_sparse=False)
        elif self.sets.slots:
            sets, used = self.sets, np.zeros(len(self.sets.w), bool)
            starts = range(0, sets.n_listed, BLOCKS_A_CALL)
            self.pool.each(lambda at: sets.mark_slots(at, at + BLOCKS_A_CALL, used), starts)
            self.pool.each(lambda vector: np.multiply(vector, used, vector), [sets.w, sets.sums])

    def entries(self) -> tuple[Indices, Floats]:
        """Return the places and values of the weights that are not 0."""
        numbers = np.flatnonzero(w := self.sets.w)
        return slots.places[numbers - 1] if (slots := self.sets.slots) else numbers, w[numbers]

    def assign(self, places: Indices, values: Floats) -> None:
        if len(places) > DENSE_SHARE * self.size:
            self.sets.leave_slots()
        numbers = slots.numbers(places) if (slots := self.sets.slots) else places
        self.sets.w[numbers] = values

    def _enter(self, is_sparse: bool) -> None:
        if self.may_enter:
            self.sets.enter_slots(SLOTS_A_WEIGHT * self.size, is_sparse)
        self.may_enter = False
