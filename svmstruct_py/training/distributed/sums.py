"""The driver's vectors. They have a slot only for each weight that some shard has moved."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.core.box import Box
from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import dot
from svmstruct_py.core.packed import Packed
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.models import stored
from svmstruct_py.training.distributed.local_solver import Update


class Sums:
    """`v` is the shards' Σ α ΔΨ, and `best` that of the best mixture of all their α so far.

    `moved` has each shard's slots, in the weights' order, and `movers` counts a slot's shards.
    """

    def __init__(self, size: int, n_shards: int, box: Box) -> None:
        self.size, self.best_bound = size, 0.0
        self.places: Indices = np.zeros(0, np.int64)
        self.w, self.v, self.best, self.movers = np.zeros((4, 0))
        # Numbered from 1.
        self._slots: NDArray[Any] = np.zeros(size, np.uint32 if size < 2**32 else np.int64)
        self.moved = [self._slots[:0]] * n_shards
        self.box = Box(self.include(box.places), box.lower, box.upper)  # by slot
        self.box.clip(self.w)

    def dual(self) -> float:
        outside = self.box.squared_distance(self.best[self.box.places])
        return self.best_bound - half_square(self.best) + outside / 2

    def packed(self, vector: Floats) -> Packed:
        places = np.sort(self.places[vector != 0])
        return Packed.at(places, vector[self._slots[places] - 1], self.size)

    def include(self, places: Indices) -> Indices:
        """Return the slots of some distinct weights."""
        slots = self._number(places)
        self._grow()
        return slots

    def add(self, updates: Sequence[Update]) -> Floats:
        """Add the shards' changes to v, and return their sum."""
        fresh = [self._number(update.fresh.indices()) for update in updates]
        self._grow()
        change = np.zeros(len(self.places))
        for number, (update, slots) in enumerate(zip(updates, fresh, strict=True)):
            change[self.moved[number][update.change.indices()]] += update.change.values
            change[slots] += update.fresh.values
            self.movers[slots] += 1
            own = self.moved[number]
            before = np.searchsorted(self.places[own], self.places[slots])
            self.moved[number] = np.insert(own, before, slots)
        self.v += change
        self._mix(sum(update.bound for update in updates))
        return change

    def forget_alphas(self) -> None:
        """The best mixture was feasible, so it is a bound whoever holds its α."""
        self.v[:] = self.movers[:] = 0
        self.moved = [slots[:0] for slots in self.moved]

    def state(self) -> State:
        vectors = {"places": self.places, "w": self.w.copy(), "best": self.best.copy()}
        return vectors | {"bound": self.best_bound}

    def restore(self, state: State, growth: float) -> None:
        check_range(places := stored.array(state["places"], np.int64, None), self.size)
        if len(np.unique(places)) < len(places):
            raise ValueError("it has a weight twice")
        self.include(places)
        self.w[:] = stored.array(state["w"], np.float64, len(places))
        self.best[:] = growth * stored.array(state["best"], np.float64, len(places))
        self.best_bound = growth * stored.real(state["bound"])

    def _number(self, places: Indices) -> Indices:
        new = places[self._slots[places] == 0]
        self._slots[new] = np.arange(1, len(new) + 1) + len(self.places)
        self.places = np.concatenate([self.places, new]) if len(new) else self.places
        return np.asarray(self._slots[places] - 1)

    def _grow(self) -> None:
        if n_new := len(self.places) - len(self.w):
            vectors = self.w, self.v, self.best, self.movers
            self.w, self.v, self.best, self.movers = (np.pad(v, (0, n_new)) for v in vectors)

    def _mix(self, bound: float) -> None:
        """Move the best α towards the shards' own, as far as raises the dual."""
        way, rise = self.v - self.best, bound - self.best_bound
        slope, curvature = rise - dot(self.box.nearest(self.best), way), dot(way, way)
        share = 1.0 if slope >= curvature else max(slope, 0) / (curvature or 1.0)
        self.best += share * way
        self.best_bound += share * rise


def half_square(vector: Floats) -> float:
    return dot(vector, vector) / 2
