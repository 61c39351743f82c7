"""The way between the slots that all shards share and those of one shard's working sets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.working_sets import WorkingSets
from svmstruct_py.training.distributed.sums import Sums


class Fresh(NamedTuple):
    """Places that some shards have moved for the first time, and how many shards.

    They keep the order of the shards' own slots, so that a `Link` goes through memory in runs.
    """

    places: Indices
    counts: Indices

    @classmethod
    def merge(cls, parts: Sequence["Fresh"]) -> "Fresh":
        if len(parts) == 1:
            return parts[0]
        places, counts = map(np.concatenate, zip(*parts, strict=True))
        _, firsts, owners = np.unique(places, return_index=True, return_inverse=True)
        totals = np.bincount(firsts[owners], counts, len(places)).astype(counts.dtype)
        return cls(places[totals > 0], totals[totals > 0])


class Moves(NamedTuple):
    """`change` is by shared slot, and `new_change` is at `new_places`, which have none yet."""

    change: Floats
    new_places: Indices
    new_change: Floats
    fresh: Fresh


class Link:
    def __init__(self, sums: Sums, sets: WorkingSets) -> None:
        self.sums, self._sets, self._slots = sums, sets, sets.slots
        # By shared slot: the working sets' own, and whether this shard has moved the weight.
        self._own, self._moved = np.zeros(0, np.int64), np.zeros(0, bool)
        self._is_shared = np.zeros(0, bool)  # by the working sets' own

    def numbers(self) -> Indices:
        """Return where the working sets' w has the shared weights. That may lengthen it."""
        slots = self._sets.slots
        if slots is not self._slots:  # they have given theirs up
            self._slots, self._own, self._is_shared = None, self._own[:0], self._is_shared[:0]
        places = self.sums.places[len(self._own) :]
        new = slots.numbers(places) if slots else places
        self._own = np.append(self._own, new) if len(new) else self._own
        self._moved = _padded(self._moved, len(self._own))
        self._is_shared = _padded(self._is_shared, len(self._sets.w))
        self._is_shared[new] = True
        return self._own

    def assign(self, w: Floats) -> None:
        numbers = self.numbers()
        self._sets.w[numbers] = w

    def moves(self, end: Floats, start: Floats | float, step: float) -> Moves:
        """Return (end - start) / step. `end` is laid out as the working sets' w."""
        change = end.take(self.numbers(), mode="clip")  # the default checks, at twice the time
        change -= start
        change /= step
        first_moved = np.flatnonzero((change != 0) & ~self._moved)
        self._moved[first_moved] = True
        new = np.flatnonzero((end != 0) & ~self._is_shared)
        new_places = self._slots.places[new - 1] if self._slots else new
        fresh = np.concatenate([self.sums.places[first_moved], new_places])
        return Moves(change, new_places, end[new] / step, Fresh(fresh, np.ones_like(fresh, "i4")))

    def settle(self, moves: Moves) -> Floats:
        """Return the whole change by shared slot, once the new places have theirs."""
        change = _padded(moves.change, len(self.numbers()))
        slots = self.sums.slots(moves.new_places)
        change[slots], self._moved[slots] = moves.new_change, True
        return change


def _padded(vector: NDArray[Any], length: int) -> NDArray[Any]:
    return np.pad(vector, (0, length - len(vector))) if len(vector) < length else vector
