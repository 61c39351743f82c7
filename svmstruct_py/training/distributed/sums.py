"""The vectors of consensus. They have a slot only for each weight that some shard has moved."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.core.box import Box
from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import dot
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.models import stored


class Sums:
    """`v` is the shards' Σ α ΔΨ, and `best` that of the best mixture of all their α so far.

    `movers` counts a slot's shards. Every worker has the same, but only the leader keeps `best`.
    The steps are taken in place, since fresh pages cost more than the arithmetic.
    """

    def __init__(self, size: int, box: Box) -> None:
        self.size, self.best_bound = size, 0.0
        self._places, self._vectors = np.zeros(0, np.int64), np.zeros((6, 0))  # with room to grow
        self.places: Indices = self._places
        self.w, self.v, self.best, self.movers, self._total, self._scratch = self._vectors
        self._n_counted = 0
        # Numbered from 1.
        self._slots: NDArray[Any] = np.zeros(size, np.uint32 if size < 2**32 else np.int64)
        self.box = Box(self.include(box.places), box.lower, box.upper)  # by slot
        self.box.clip(self.w)

    def dual(self) -> float:
        outside = self.box.squared_distance(self.best[self.box.places])
        return self.best_bound - half_square(self.best) + outside / 2

    def slots(self, places: Indices) -> Indices:
        return np.asarray(self._slots[places] - 1)

    def include(self, places: Indices) -> Indices:
        """Return the slots of some distinct weights, which need not have had any."""
        if len(new := places[self._slots[places] == 0]):
            first, end = len(self.places), len(self.places) + len(new)
            if end > len(self._places):
                self._reserve(min(2 * end, self.size))
            self._slots[new], self._places[first:end] = np.arange(first, end) + 1, new
            self.places, vectors = self._places[:end], self._vectors[:, :end]
            self.w, self.v, self.best, self.movers, self._total, self._scratch = vectors
        return self.slots(places)

    def move(self, change: Floats, step: float) -> None:
        """Take w's step, once v has had its `change`. That array is used up."""
        change += self.v
        change -= self.w
        change *= step
        divisors = np.maximum(self.movers, 1, out=self._scratch)
        divisors += step
        change /= divisors
        self.w += change
        self.box.clip(self.w)

    def count(self) -> None:
        self._total += self.w
        self._n_counted += 1

    def point(self, at_mean: bool) -> Floats:
        """Return a copy of w, or its mean over the counts since the last call."""
        w = self._total / self._n_counted if at_mean else self.w.copy()
        self._total[:], self._n_counted = 0, 0
        self.box.clip(w)
        return w

    def apart(self, w: Floats, v: Floats) -> float:
        """Return ½‖w - v‖², for v moved into the box."""
        return half_square(np.subtract(w, self.box.nearest(v), out=self._scratch))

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

    def mix(self, bound: float) -> None:
        """Move the best α towards the shards' own, as far as raises the dual."""
        way, rise = np.subtract(self.v, self.best, out=self._scratch), bound - self.best_bound
        slope, curvature = rise - dot(self.box.nearest(self.best), way), dot(way, way)
        share = 1.0 if slope >= curvature else max(slope, 0) / (curvature or 1.0)
        way *= share
        self.best += way
        self.best_bound += share * rise

    def _reserve(self, capacity: int) -> None:
        places, vectors, n = np.zeros(capacity, np.int64), np.zeros((6, capacity)), len(self.places)
        places[:n], vectors[:, :n] = self.places, self._vectors[:, :n]
        self._places, self._vectors = places, vectors


def half_square(vector: Floats) -> float:
    return dot(vector, vector) / 2
