"""The plain records that readers produce, whatever the format."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.api.rows import take_rows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.text.scan_svmlight import Scanned


class Growing:
    """An array that is appended to, so that each piece's memory can serve the next.

    Touching fresh memory costs more than scanning the text that fills it.
    """

    def __init__(self, dtype: type) -> None:
        self._array: NDArray[Any] = np.empty(0, dtype)
        self.size = 0

    def extend(self, piece: NDArray[Any]) -> None:
        if (end := self.size + len(piece)) > len(self._array):
            # Pages that are never touched cost nothing, but a system may refuse too many.
            larger = np.empty(end + min(7 * end, max(end // 2, 1 << 23)), self._array.dtype)
            larger[: self.size] = self._array[: self.size]
            self._array = larger
        self._array[self.size : end] = piece
        self.size = end

    def finish(self) -> NDArray[Any]:
        self._array.resize(self.size, refcheck=False)
        return self._array


@dataclass(eq=False, repr=False)
class Coded:
    """An array of names, held as numbers into a list of the distinct ones."""

    codes: Codes
    names: list[Any]

    @classmethod
    def of(cls, items: Iterable[Any]) -> "Coded":
        numbers = defaultdict[Any, int](count().__next__)
        codes = np.fromiter(map(numbers.__getitem__, items), np.int32)
        return cls(codes, list(numbers))

    @classmethod
    def join(cls, pieces: Sequence["Coded"]) -> "Coded":
        merged = cls.of(name for piece in pieces for name in piece.names)
        offsets = offsets_of([len(piece.names) for piece in pieces])
        codes = [merged.codes[at + p.codes] for at, p in zip(offsets, pieces, strict=False)]
        return cls(np.concatenate(codes), merged.names)

    def __len__(self) -> int:
        return len(self.codes)

    def slice(self, start: int, end: int) -> "Coded":
        return Coded(self.codes[start:end], self.names)

    def column(self, index: int) -> "Coded":
        """Return one column of a matrix, with only the names that occur in it."""
        return Coded(self.codes[:, index], self.names).compacted()

    def compacted(self) -> "Coded":
        used = np.bincount(self.codes, minlength=len(self.names)) > 0
        renumbered = np.cumsum(used, dtype=np.int32) - np.int32(1)
        return Coded(renumbered.take(self.codes), list(compress(self.names, used.tolist())))

    def tolist(self) -> list[Any]:
        if self.codes.ndim == 2:
            return [tuple(self.names[code] for code in row) for row in self.codes.tolist()]
        return [self.names[code] for code in self.codes.tolist()]


@dataclass(eq=False, repr=False)
class Vectors:
    """Sparse rows under the user's own feature ids. `values` is None when all are 1.

    `width` is the rows' length if they were given as dense ones, and otherwise 0.
    """

    indptr: Indices
    ids: Indices
    values: Floats | None
    width: int = 0

    @classmethod
    def of(cls, rows: "Vectors | Scanned") -> "Vectors":
        """Wrap plain arrays, with no copy."""
        values = None if rows.values is None else np.asarray(rows.values)
        return cls(np.asarray(rows.indptr), np.asarray(rows.ids), values)

    @classmethod
    def empty(cls, n_rows: int) -> "Vectors":
        return cls(np.zeros(n_rows + 1, np.int64), np.zeros(0, np.int64), None)

    @classmethod
    def join(cls, pieces: Iterable["Vectors"]) -> "Vectors":
        indptr, ids, values = Growing(np.int64), Growing(np.int64), None
        indptr.extend(np.zeros(1))
        for piece in pieces:
            if values is None and piece.values is not None:
                values = Growing(np.float64)
                values.extend(np.broadcast_to(1.0, ids.size))
            if values is not None:
                values.extend(piece.filled_values())
            indptr.extend(piece.indptr[1:] + ids.size)
            ids.extend(piece.ids)
        return cls(indptr.finish(), ids.finish(), None if values is None else values.finish())

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def filled_values(self) -> Floats:
        return np.ones(len(self.ids)) if self.values is None else self.values

    def slice(self, start: int, end: int) -> "Vectors":
        first, last = self.indptr[start], self.indptr[end]
        values = None if self.values is None else self.values[first:last]
        return Vectors(self.indptr[start : end + 1] - first, self.ids[first:last], values)

    def take(self, rows: Indices) -> "Vectors":
        return Vectors(*take_rows(self.indptr, self.ids, self.values, rows))

    def tolist(self) -> list[Any]:
        """Return each as {id: value}."""
        pairs = list(zip(self.ids.tolist(), self.filled_values().tolist(), strict=True))
        return [dict(pairs[self.indptr[row] : self.indptr[row + 1]]) for row in range(len(self))]


@dataclass(eq=False, repr=False)
class Items(Vectors):
    """Inputs that a kernel compares whole, such as trees. As vectors they are empty."""

    items: list[Any] = field(default_factory=list)

    @classmethod
    def holding(cls, items: list[Any]) -> "Items":
        return cls(np.zeros(len(items) + 1, np.int64), np.zeros(0, np.int64), None, 0, items)

    @classmethod
    def join(cls, pieces: Iterable[Vectors]) -> "Items":
        return cls.holding([item for piece in pieces for item in piece.tolist()])

    def slice(self, start: int, end: int) -> "Items":
        return self.holding(self.items[start:end])

    def take(self, rows: Indices) -> "Items":
        return self.holding([self.items[row] for row in rows.tolist()])

    def tolist(self) -> list[Any]:
        return self.items


def offsets_of(lengths: Sequence[int] | Indices) -> Indices:
    """Return where each of a run of pieces starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def grouped(keys: Indices) -> tuple[Indices, Indices]:
    """Return a stable order that brings equal keys together, and where each key starts in it."""
    return np.argsort(keys, kind="stable"), offsets_of(np.unique(keys, return_counts=True)[1])
