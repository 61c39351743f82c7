"""Noticing test vectors that are not of the kind that a model was trained on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.arrays import Indices, Mask
from svmstruct_py.data_formats import stored
from svmstruct_py.data_formats.frozen import frozen
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.errors import InputError
from svmstruct_py.features.ids import FeatureIds

# Vectors are dense if a feature of one is also in this share of the others.
DENSITY = 0.4
# Clear evidence: this share of the vectors so far is odd in one way. The first few prove nothing.
ODD_SHARE, FEWEST, MOST = 0.9, 5, 1000
HINT = "Give the features the ids that they had in training, or check that this is the right model."


@frozen
class Lengths:
    """The range of the dense training vectors' highest ids. Sparse ones have 0 for both."""

    shortest: int = 0
    longest: int = 0

    @classmethod
    def of(cls, vectors: Vectors, n_features: int) -> "Lengths":
        if vectors.width:
            return cls(0, vectors.width)
        if len(vectors.ids) - n_features <= DENSITY * (len(vectors) - 1) * n_features:
            return cls()
        ends = _highest_ids(vectors)
        return cls(int(ends.min()) * (len(vectors) >= FEWEST), int(ends.max()))

    @classmethod
    def merge(cls, parts: Sequence["Lengths"]) -> "Lengths":
        longest = [part.longest for part in parts]
        return cls(min(part.shortest for part in parts), max(longest) * all(longest))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Lengths":
        return cls(*map(stored.whole, state.get("lengths") or ()))

    def get_state(self) -> dict[str, Any]:
        return {"lengths": [self.shortest, self.longest]}


class Mismatch:
    """Weighs the evidence of a test file's first vectors, a batch at a time."""

    def __init__(self, features: FeatureIds, lengths: Lengths, path: str | None = None) -> None:
        self.features, self.lengths, self.path = features, lengths, path
        self.n_seen, self.counts = 0, np.zeros(3, np.int64)

    def check(self, vectors: Vectors, lines: Indices | None = None) -> None:
        if self.n_seen >= MOST:
            return
        width, (shortest, longest) = vectors.width, (self.lengths.shortest, self.lengths.longest)
        if 0 < longest < width and vectors.filled_values()[vectors.ids > longest].any():
            raise InputError(f"the vectors have length {width:,}, but training's had {longest:,}.")
        vectors = vectors.slice(0, min(len(vectors), MOST))
        filled, ends = np.diff(vectors.indptr) > 0, _highest_ids(vectors)
        is_known = self.features.numbers(vectors.ids) >= 0
        faults: dict[str, Mask] = {
            "have no feature that the model knows": _greatest(is_known, vectors) == 0,
            f"go on past feature {longest:,}, training's last": (ends > longest) & (longest > 0),
            f"end before feature {shortest:,}, which all of training's reached": ends < shortest,
        }
        self.n_seen += int(filled.sum())
        self.counts += [np.sum(odd & filled) for odd in faults.values()]
        for (fault, odd), count in zip(faults.items(), self.counts, strict=True):
            if count >= max(FEWEST, ODD_SHARE * self.n_seen):
                line = None if lines is None else int(lines[np.argmax(odd & filled)])
                message = f"{count:,} of the first {self.n_seen:,} vectors {fault}."
                raise InputError(message, self.path, line, HINT)


def _highest_ids(vectors: Vectors) -> Indices:
    """A value of 0 is as good as absent."""
    ids = vectors.ids if vectors.values is None else vectors.ids * (vectors.values != 0)
    return _greatest(ids, vectors)


def _greatest(values: Indices | Mask, vectors: Vectors) -> Indices:
    """Return the greatest of each vector's entries in `values`, or 0 for an empty one."""
    greatest, filled = np.zeros(len(vectors), np.int64), np.diff(vectors.indptr) > 0
    greatest[filled] = np.maximum.reduceat(values, vectors.indptr[:-1][filled])
    return greatest
