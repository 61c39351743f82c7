"""Weights that are mostly 0, as those of many labels are."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.api.sparse_weights import SparseOracle, SparseWeights
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.vector.row_scores import RowScores

SCORES_A_CALL = 1 << 17


class SparseVector:
    """Has `values` at the ascending `places`, and 0 elsewhere. It never changes."""

    def __init__(self, size: int, places: Indices, values: Floats) -> None:
        self.size, self.places, self.values = size, places, values
        self._indexes: dict[int, SparseWeights] = {}

    @classmethod
    def of(cls, w: "Weights") -> "SparseVector":
        if isinstance(w, SparseVector):
            return w
        places = np.flatnonzero(w != 0)
        return cls(len(w), places, w.take(places))

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseVector, (self.size, self.places, self.values)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, part: slice) -> "SparseVector":
        start, end, _ = part.indices(self.size)
        own = slice(*np.searchsorted(self.places, (start, end)))
        places = self.places[own] - start if start else self.places[own]
        return SparseVector(end - start, places, self.values[own])

    def dense(self) -> Floats:
        require_memory(self.size, "the weights as one array", "")
        vector = np.zeros(self.size)
        vector[self.places] = self.values
        return vector

    def used_rows(self, width: int) -> tuple[Mask, "SparseVector"]:
        """Return which rows of a flat matrix are not all 0 (always one at least), and those."""
        rows, kept = self.places // width, np.zeros(self.size // width, bool)
        kept[rows] = True
        kept[:1] |= not len(rows)
        places = self.places - (np.cumsum(~kept) * width).take(rows)
        return kept, SparseVector(int(kept.sum()) * width, places, self.values)

    def read_by(self, oracle: SparseOracle) -> Floats:
        """Have the oracle score from the start of this vector. Return what it takes as w."""
        if (size := oracle.size_psi) not in self._indexes:
            own = self[:size]
            self._indexes[size] = SparseWeights(oracle, own.places, own.values)
        oracle.read_from(self._indexes[size])
        return np.asarray(self._indexes[size].tail)


Weights = Floats | SparseVector
W = TypeVar("W", Floats, SparseVector)


def dense(w: Weights) -> Floats:
    return w.dense() if isinstance(w, SparseVector) else w


def values_of(w: Weights) -> Floats:
    """Return all the weights that are not 0, and perhaps others."""
    return w.values if isinstance(w, SparseVector) else w


def joined(first: W, others: Sequence[Weights]) -> W:
    """Concatenate vectors, in the form of the first."""
    if not isinstance(first, SparseVector):
        return np.concatenate([first, *map(dense, others)])
    size, places, values = first.size, [first.places], [first.values]
    for part in map(SparseVector.of, others):
        places.append(part.places + size)
        values.append(part.values)
        size += part.size
    return SparseVector(size, np.concatenate(places), np.concatenate(values))


def side_by_side(tables: Sequence[Weights], widths: Sequence[int]) -> SparseVector:
    """Join flat matrices that have the same rows, and these numbers of columns."""
    parts, n_rows = list(map(SparseVector.of, tables)), len(tables[0]) // widths[0]
    lengths = np.zeros(n_rows, np.int64)
    for part, width in zip(parts, widths, strict=True):
        lengths += np.bincount(part.places // width, minlength=n_rows)
    places, values = np.empty(lengths.sum(), np.int64), np.empty(lengths.sum())
    free, first, total = np.cumsum(lengths) - lengths, 0, sum(widths)
    for part, width in zip(parts, widths, strict=True):
        own = np.bincount(rows := part.places // width, minlength=n_rows)
        slots = np.repeat(free - (np.cumsum(own) - own), own) + np.arange(len(rows))
        places[slots], values[slots] = part.places + (rows * (total - width) + first), part.values
        free, first = free + own, first + width
    return SparseVector(n_rows * total, places, values)


def table_scores(rows: FeatureRows, w: Weights, width: int, pool: Pool) -> Floats:
    """Return the rows times the (features, width) table that w starts with."""
    if not isinstance(w, SparseVector):
        return rows.scores(w[: rows.n_features * width], width)
    out, step = np.empty((rows.n_rows, width)), SCORES_A_CALL // width + 1
    scorers = [RowScores(rows, width) for _ in range(pool.threads)]
    for scorer in scorers:
        w.read_by(scorer)
    pool.share(
        lambda own, at: own.write(at, out[at : at + step]), scorers, range(0, len(out), step)
    )
    return out
