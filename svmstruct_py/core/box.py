"""Bounds on single weights.

With v = Σ α ΔΨ, the weights that go with α are the point of the box nearest to v, and the dual
gains half the squared distance between the two. So any α still gives a true bound.
"""

from dataclasses import dataclass

import numpy as np

from svmstruct_py.core.objective import dot
from svmstruct_py.cython_ext.base.arrays import Floats, Indices


@dataclass(eq=False, repr=False)
class Box:
    """lower <= w[places] <= upper.  The places are distinct, and a box without any is false."""

    places: Indices
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, lower: Floats, upper: Floats) -> "Box":
        """Take bounds for every weight, of which the infinite ones are none."""
        places = np.flatnonzero(np.isfinite(lower) | np.isfinite(upper))
        return cls(places, lower[places], upper[places])

    def __len__(self) -> int:
        return len(self.places)

    def clip(self, w: Floats) -> Floats:
        """Move w into the box, and return what that added at the `places`."""
        before = w[self.places]
        w[self.places] = after = before.clip(self.lower, self.upper)
        return np.asarray(after - before)

    def nearest(self, w: Floats) -> Floats:
        """Return a copy, or w itself if there are no bounds."""
        if self:
            self.clip(w := w.copy())
        return w

    def squared_distance(self, values: Floats) -> float:
        """`values` are a vector's entries at the `places`."""
        way = values.clip(self.lower, self.upper) - values
        return dot(way, way)


NO_BOX = Box.of(np.zeros(0), np.zeros(0))
