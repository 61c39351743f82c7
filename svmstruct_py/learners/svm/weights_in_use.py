"""Where n-slack keeps w: by slot while its constraints use few of the weights, else whole."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import numpy as np

from svmstruct_py.core.errors import InputError, Message
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import Objective
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import SparseVector
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.oracle import Oracle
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
# With its sum, its place, its copies, and what the oracle and the blocks hold of it.
FLOATS_A_SLOT = 20
WEIGHTS_A_CALL, SLOTS_A_CALL, BLOCKS_A_CALL = 1 << 20, 1 << 16, 2048


class WeightsInUse:
    """Makes the working sets, and is the way between their w and the oracle's."""

    def __init__(
        self, task: Task, objective: Objective, prices: Floats, pool: Pool, by_slot: bool
    ) -> None:
        oracle = task.oracle
        points = task.kernel.points(oracle.n_examples) if task.kernel else None
        self.pool, self.size, self.n_examples = pool, oracle.size_psi, oracle.n_examples
        can_have_slots, self.most_slots = by_slot and not task.box, SLOTS_A_WEIGHT * self.size
        is_read_elsewhere = objective.hard or task.hard or task.audit or task.complete
        may_be_sparse = isinstance(oracle, SparseOracle) and not is_read_elsewhere
        is_sparse = can_have_slots and may_be_sparse and self.size >= SPARSE_FROM
        self.may_enter = can_have_slots and not is_sparse
        most_slots = self.most_slots if is_sparse else 0
        self.sets = WorkingSets(oracle, prices, objective.rule.squared, points, most_slots)
        if self.may_enter:
            # The first small batches would touch all its pages, on one thread.
            w, starts = self.sets.w, range(0, self.size, WEIGHTS_A_CALL)
            pool.each(lambda at: w[at : at + WEIGHTS_A_CALL].fill(0), starts)

    @property
    def is_sparse(self) -> bool:
        return self.sets.slots is not None and self.sets.slots.sparse is not None

    @property
    def published(self) -> Floats:
        """Return what the oracle takes as w."""
        return self.sets.w if (slots := self.sets.slots) is None else slots.tail

    @contextmanager
    def growing(self) -> Iterator[None]:
        """How many sparse weights come into use is known only as training goes on."""
        is_sparse, remedy = self.is_sparse, Message("Raise {min_count}, or lower {c}.")
        try:
            yield
        except MemoryError:
            if is_sparse:
                raise InputError("the weights in use do not fit in memory.", hint=remedy) from None
            raise
        if is_sparse:
            require_memory(FLOATS_A_SLOT * len(self.sets.w), "the weights in use", remedy)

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


@contextmanager
def reading_zero(oracles: Sequence[Oracle]) -> Iterator[Floats]:
    """Have oracles that read sparse weights score from 0. Yield what they take as w."""
    own = cast("Sequence[SparseOracle]", oracles)
    zero = SparseVector(own[0].size_psi, np.zeros(0, np.int64), np.zeros(0))
    try:
        for oracle in own:
            w = zero.read_by(oracle)
        yield w
    finally:
        for oracle in own:
            oracle.read_from(None)
