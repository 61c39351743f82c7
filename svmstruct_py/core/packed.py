"""Vectors as stored or sent: the values that are not 0, and the shorter way to say where."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.core.sparse_vector import SparseVector, Weights
from svmstruct_py.cython_ext.base.arrays import Floats, Indices


def are_indices_shorter(n_values: int, size: int) -> bool:
    return 32 * n_values < size


class Packed(NamedTuple):
    """`places` is a bit for each entry, or the indices."""

    places: NDArray[Any]
    values: Floats

    @classmethod
    def at(cls, indices: Indices, values: Floats, size: int) -> "Packed":
        """The indices must ascend."""
        if are_indices_shorter(len(indices), size):
            return cls(indices.astype(np.uint32 if size <= 2**32 else np.int64), values)
        mask = np.zeros(size, bool)
        mask[indices] = True
        return cls(np.packbits(mask), values)

    @classmethod
    def of(cls, vector: Weights) -> "Packed":
        sparse = SparseVector.of(vector)
        return cls.at(sparse.places, sparse.values, sparse.size)

    @property
    def has_bits(self) -> bool:
        return bool(self.places.dtype == np.uint8)

    def indices(self) -> Indices:
        if self.has_bits:
            return np.flatnonzero(np.unpackbits(self.places).view(bool))
        return self.places.astype(np.int64)

    def sparse(self, size: int) -> SparseVector:
        return SparseVector(size, self.indices(), self.values)
