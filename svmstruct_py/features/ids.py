"""Features given by number. Cost depends on how many ids occur, not on how large they are."""

import operator
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.statistics import Counts, Fitting, View
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.cython_ext.base.numbering import Numbering
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Vectors, offsets_of
from svmstruct_py.features.scaling import Scaling

LARGEST_VALUE = float(np.finfo(np.float32).max)
FOLDED = "folded_"


class FeatureIds:
    """The ids seen in training, ascending. An id's place in them is its feature number.

    A scaling that is folded into the weights leaves its `limits`, which no weight can express.
    """

    def __init__(
        self, ids: Indices, scaling: Scaling | None = None, limits: Scaling | None = None
    ) -> None:
        stored.array(ids, np.int64, None)
        if not len(ids) or ids[0] < 0 or (ids[1:] <= ids[:-1]).any():
            raise ValueError("the feature ids must ascend")
        self.ids, self.scaling, self.limits = ids, scaling, limits

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "FeatureIds":
        ids = state["ids"]
        return cls(ids, *(Scaling.from_state(state, len(ids), prefix) for prefix in ("", FOLDED)))

    @classmethod
    def learn(cls, vectors: View[Vectors], min_count: int = 1) -> Fitting["FeatureIds"]:
        ids, counts = yield lambda data: Counts.of(vectors(data).ids)
        if not len(ids):
            raise InputError("no example has a feature.")
        if not len(ids := ids[counts >= min_count]):
            raise InputError(
                f"no feature occurs {min_count} times.", hint=Message("Lower {min_count}.")
            )
        return cls(ids)

    def __len__(self) -> int:
        return len(self.ids)

    def rows(self, vectors: Vectors) -> FeatureRows:
        """Return the rows in feature numbers and scaled, without the ids unseen in training."""
        if 0 < vectors.width < self.ids[-1]:
            raise InputError(
                f"the vectors have length {vectors.width:,}, but the model uses "
                f"feature {self.ids[-1]:,}."
            )
        arrays = self._numbering.rows(vectors.indptr, vectors.ids, vectors.values)
        return self.scaled(FeatureRows(*arrays, len(self)))

    def training_rows(self, data: TrainingData, vectors: Vectors) -> FeatureRows:
        """As `rows`, but once. The scaled rows take the place of the plain ones."""

        def plain() -> FeatureRows:
            return data.encoded(self.ids, lambda: FeatureIds(self.ids).rows(vectors))

        if self.scaling is None:
            return plain()
        return data.encoded(self.scaling, lambda: self.scaled(plain()), instead_of=self.ids)

    def scaled(self, rows: FeatureRows) -> FeatureRows:
        if self.limits:
            return self.limits.pull_in(rows)
        return rows if self.scaling is None else self.scaling.apply(rows)

    def folded(self) -> "FeatureIds":
        """Return the features for weights into which the scaling is folded."""
        return FeatureIds(self.ids, None, self.scaling.of_limits()) if self.scaling else self

    def unseen_squares(self, vectors: Vectors, highest_id: int) -> Floats | float:
        """Return each vector's squared length in the ids up to `highest_id` that `rows` drops."""
        if highest_id < 0:
            return 0.0
        counts = (self.numbers(vectors.ids) < 0) & (vectors.ids <= highest_id)
        owners = np.searchsorted(vectors.indptr, np.flatnonzero(counts), "right") - 1
        return np.asarray(np.bincount(owners, vectors.filled_values()[counts] ** 2, len(vectors)))

    def vectors(self, rows: FeatureRows) -> Vectors:
        """Undo the numbering of `rows`."""
        indptr, numbers, values = rows.arrays()
        return Vectors(indptr, self.ids[numbers], values)

    def keeping(self, kept: Mask) -> "FeatureIds":
        scalings = (each and each.keeping(kept) for each in (self.scaling, self.limits))
        return FeatureIds(self.ids[kept], *scalings)

    def get_state(self) -> dict[str, Any]:
        state = {"ids": self.ids, **(self.scaling.get_state() if self.scaling else {})}
        return state | (self.limits.get_state(FOLDED) if self.limits else {})

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering(self.ids)

    def numbers(self, ids: Indices) -> Codes:
        """Return -1 for an id that training did not see."""
        return np.asarray(self._numbering.numbers(ids))


def vectors_of_matrix(matrix: Any) -> Vectors:
    """Column j has the id j + 1. Zeros are left out, so dense and sparse input train alike."""
    if hasattr(matrix, "indptr"):
        if not (matrix.has_canonical_format and matrix.data.all()):
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        indptr, values = matrix.indptr.astype(np.int64), matrix.data
        ids = np.add(matrix.indices, 1, dtype=np.int64)
    else:
        filled = matrix != 0
        indptr, values = offsets_of(np.count_nonzero(filled, axis=1)), matrix[filled]
        ids = np.broadcast_to(np.arange(1, matrix.shape[1] + 1), matrix.shape)[filled]
    low, high = values.min(initial=1), values.max(initial=1)
    if not -LARGEST_VALUE <= low <= high <= LARGEST_VALUE:
        raise InputError("feature values must be finite and at most 3.4e38.")
    values = None if low == high == 1 else np.ascontiguousarray(values, np.float64)
    return Vectors(indptr, ids.astype(np.int64, copy=False), values)


def vectors_in_memory(inputs: Iterable[Any] | Vectors) -> Vectors:
    """Each input is {id: value}, or a dense or SciPy vector whose entries have the ids 1, 2, …"""
    if isinstance(inputs, Vectors):
        return inputs
    if is_matrix(inputs):
        n, width = (matrix := np.asarray(inputs, np.float64)).shape
        every = np.tile(np.arange(1, width + 1), n)
        return _checked(Vectors(np.arange(n + 1) * width, every, matrix.flatten(), width))
    ids: list[int] = []
    values: list[float] = []
    lengths, widths = [], set()
    try:
        for vector in inputs:
            if isinstance(vector, str | bytes):
                raise TypeError("text is not a vector")
            if hasattr(vector, "dtype") and np.iscomplexobj(vector):
                raise TypeError("its values are complex")
            if hasattr(vector, "tocsr"):
                sparse = vector.reshape(1, -1).tocsr()
                vector = dict(zip(sparse.indices + 1, sparse.data, strict=True))
            pairs = vector.items() if isinstance(vector, Mapping) else enumerate(vector, 1)
            row = sorted((operator.index(id_), float(value)) for id_, value in pairs)
            ids += [id_ for id_, _ in row]
            values += [value for _, value in row]
            lengths.append(len(row))
            if not isinstance(vector, Mapping):
                widths.add(len(row))
        if len(widths) > 1:
            raise ValueError(f"their lengths run from {min(widths):,} to {max(widths):,}")
        arrays = offsets_of(lengths), np.array(ids, np.int64), np.array(values)
        vectors = Vectors(*arrays, max(widths, default=0))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"an input must be {{id: value}} or a dense vector: {error}.") from None
    return _checked(vectors)


def is_matrix(inputs: object) -> bool:
    return type(inputs) is np.ndarray and inputs.ndim == 2 and inputs.dtype.kind in "biuf"


def _checked(vectors: Vectors) -> Vectors:
    if (vectors.ids < 0).any() or not (np.abs(vectors.filled_values()) <= LARGEST_VALUE).all():
        raise InputError("feature ids must be 0 or more, and values finite and at most 3.4e38.")
    return vectors
