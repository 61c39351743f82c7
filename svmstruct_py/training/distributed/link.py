"""The way between the slots that all shards share and those of one shard's working sets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.consensus_steps import take_change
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


class Link:
    """Gives the working sets the shared w, and takes what a round has changed."""

    def __init__(self, sums: Sums, sets: WorkingSets) -> None:
        self.sums, self._sets, self._slots, self._n_linked = sums, sets, sets.slots, 0
        # By shared slot: the working sets' own, the last change, and whether there has been any.
        self._own, self._change, self._moved = (np.zeros(0, kind) for kind in ("i8", "f8", "?"))
        self._is_shared = np.zeros(0, bool)  # by the working sets' own slot
        # The last change at the places that had no shared slot.
        self._new_places, self._new_change = np.zeros(0, np.int64), np.zeros(0)

    def numbers(self) -> Indices:
        """Return where the working sets' w has the shared weights. That may lengthen it."""
        slots, places = self._sets.slots, self.sums.places
        if slots is not self._slots:  # they have given theirs up
            self._slots, self._n_linked, self._is_shared = None, 0, self._is_shared[:0]
        self._own, self._change, self._moved = (
            _padded(each, self.sums.capacity) for each in (self._own, self._change, self._moved)
        )
        new = slots.numbers(places[self._n_linked :]) if slots else places[self._n_linked :]
        self._own[self._n_linked : len(places)], self._n_linked = new, len(places)
        self._is_shared = _padded(self._is_shared, len(self._sets.w))
        self._is_shared[new] = True
        return self._own[: len(places)]

    def assign(self, w: Floats) -> None:
        numbers = self.numbers()
        self._sets.w[numbers] = w

    def take(self, end: Floats, start: Floats, step: float) -> Fresh:
        """The change is (end - start) / step. Only `end` is laid out as the working sets' w."""
        numbers = self.numbers()
        change, moved = self._change[: len(numbers)], self._moved[: len(numbers)]
        take_change(end, numbers, start, step, change)
        first_moved = np.flatnonzero((change != 0) & ~moved)
        moved[first_moved] = True
        new = np.flatnonzero((end != 0) & ~self._is_shared)
        self._new_places = self._slots.places[new - 1] if self._slots else new
        self._new_change = end[new] / step
        fresh = np.concatenate([self.sums.places[first_moved], self._new_places])
        return Fresh(fresh, np.ones(len(fresh), np.int32))

    def change(self) -> Floats:
        """Return the change by shared slot, once the sums have included the fresh places."""
        length, slots = len(self.numbers()), self.sums.slots(self._new_places)
        self._change[slots], self._moved[slots] = self._new_change, True
        return self._change[:length]


def _padded(vector: NDArray[Any], length: int) -> NDArray[Any]:
    """Unlike `np.pad`, this leaves the new pages untouched."""
    if len(vector) >= length:
        return vector
    longer = np.zeros(length, vector.dtype)
    longer[: len(vector)] = vector
    return longer
