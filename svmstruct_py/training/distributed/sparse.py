"""Vectors as they travel: the values that are not 0, and the shorter way to say where."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Floats, Indices


class Packed(NamedTuple):
    """`places` is a bit for each entry, or the indices."""

    places: NDArray[Any]
    values: Floats

    @classmethod
    def at(cls, indices: Indices, values: Floats, size: int) -> "Packed":
        """The indices must ascend."""
        if 32 * len(indices) < size:
            return cls(indices.astype(np.uint32 if size <= 2**32 else np.int64), values)
        mask = np.zeros(size, bool)
        mask[indices] = True
        return cls(np.packbits(mask), values)

    @classmethod
    def of(cls, vector: Floats) -> "Packed":
        indices = np.flatnonzero(vector != 0)
        return cls.at(indices, vector[indices], len(vector))

    def indices(self) -> Indices:
        if self.places.dtype == np.uint8:
            return np.flatnonzero(np.unpackbits(self.places).view(bool))
        return self.places.astype(np.int64)

    def dense(self, size: int) -> Floats:
        vector = np.zeros(size)
        vector[self.indices()] = self.values
        return vector
