"""The vectors of consensus. They have a slot only for each weight that some shard has moved."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.core.box import Box
from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import dot
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.consensus_steps import blend, move_weights, way_products
from svmstruct_py.data_formats.models import stored


class Sums:
    """`v` is the shards' Σ α ΔΨ, and `best` that of the best mixture of all their α so far.

    `movers` counts a slot's shards. Every worker has the same, but only the leader keeps `best`.
    The vectors have room to grow to `capacity`, since fresh pages cost more than arithmetic.
    """

    def __init__(self, size: int, box: Box) -> None:
        self.size, self.best_bound = size, 0.0
        self._places, self._vectors = np.zeros(0, np.int64), np.zeros((5, 0))
        self.places: Indices = self._places
        self.w, self.v, self.best, self.movers, self._mean = self._vectors
        self._n_counted = 0
        # Numbered from 1.
        self._slots: NDArray[Any] = np.zeros(size, np.uint32 if size < 2**32 else np.int64)
        self.box = Box(self.include(box.places), box.lower, box.upper)  # by slot
        self.box.clip(self.w)

    @property
    def capacity(self) -> int:
        return len(self._places)

    def dual(self) -> float:
        outside = self.box.squared_distance(self.best[self.box.places])
        return self.best_bound - dot(self.best, self.best) / 2 + outside / 2

    def slots(self, places: Indices) -> Indices:
        return np.asarray(self._slots[places] - 1)

    def include(self, places: Indices) -> Indices:
        """Return the slots of some distinct weights, which need not have had any."""
        if len(new := places[self._slots[places] == 0]):
            first, end = len(self.places), len(self.places) + len(new)
            if end > self.capacity:
                self._reserve(min(2 * end, self.size))
            self._slots[new], self._places[first:end] = np.arange(first, end) + 1, new
            self.places, vectors = self._places[:end], self._vectors[:, :end]
            self.w, self.v, self.best, self.movers, self._mean = vectors
        return self.slots(places)

    def move(self, change: Floats, step: float) -> None:
        """Take w's step, once v has had its `change`."""
        move_weights(self.w, self.v, change, self.movers, step)
        self.box.clip(self.w)

    def count(self) -> None:
        self._n_counted += 1
        blend(self._mean, self.w, 1 / self._n_counted)

    def point(self, at_mean: bool) -> Floats:
        """Return a copy of w, or its mean over the counts since the last call."""
        w, self._n_counted = (self._mean if at_mean else self.w).copy(), 0
        self.box.clip(w)
        return w

    def apart(self, w: Floats, v: Floats) -> float:
        """Return ½‖w - v‖², for v moved into the box."""
        return way_products(w, self.box.nearest(v), w)[1] / 2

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
        product, curvature = way_products(self.best, self.v, self.box.nearest(self.best))
        slope = (rise := bound - self.best_bound) - product
        share = 1.0 if slope >= curvature else max(slope, 0) / (curvature or 1.0)
        blend(self.best, self.v, share)
        self.best_bound += share * rise

    def _reserve(self, capacity: int) -> None:
        places, vectors, n = np.zeros(capacity, np.int64), np.zeros((5, capacity)), len(self.places)
        places[:n], vectors[:, :n] = self.places, self._vectors[:, :n]
        self._places, self._vectors = places, vectors
