"""What a problem learns of its training set, as values that shards can merge.

A statistic is a function of the `TrainingData` at hand. Fitting yields one, and is sent its value
over the whole training set. It has no other way to the examples, so it cannot take a shard for all.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from itertools import chain
from numbers import Number
from typing import Any, NamedTuple, TypeVar

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.base.numbering import is_compact

T = TypeVar("T")
# Picks something out of the examples at hand, such as their rows.
View = Callable[[TrainingData], T]
# Yields statistics, is sent their merged values, and returns a T.
Fitting = Generator[View[Any], Any, T]

MIXED = "the shards are not all in one format."


def merge(parts: Sequence[Any]) -> Any:
    """Return a statistic of all the shards, from its values in their order.

    Numbers and arrays add up, tuples and dicts merge entry by entry, and None stays None.
    Anything else needs a class method `merge`.
    """
    first = parts[0]
    if any((part is None) != (first is None) for part in parts):
        raise InputError(MIXED)
    if first is None:
        return None
    if hasattr(first, "merge"):
        return first.merge(parts)
    if isinstance(first, tuple):
        return getattr(first, "_make", tuple)(map(merge, zip(*parts, strict=True)))
    if isinstance(first, dict):
        keys = Distinct(chain(*parts))
        return {key: merge([part[key] for part in parts if key in part]) for key in keys}
    if not isinstance(first, Number | np.generic | np.ndarray):
        raise TypeError(f"a statistic of the type {type(first).__name__} cannot be merged")
    return sum(parts)


def fit_on(fitting: Fitting[T], data: TrainingData) -> T:
    """Fit on one machine, where a statistic's one value is that of the whole."""
    value = None
    while True:
        try:
            statistic = fitting.send(value)
        except StopIteration as end:
            result: T = end.value
            return result
        value = statistic(data)


def run_alone(fitting: Fitting[T], pool: Pool | None = None) -> T:
    """As `fit_on`, for a step whose views hold their own data."""
    return fit_on(fitting, TrainingData((), pool or Pool(1)))


class Gathered(list[Any]):
    """All the shards' items, in order."""

    @classmethod
    def merge(cls, parts: Sequence[Iterable[Any]]) -> "Gathered":
        return cls(chain(*parts))


class Distinct(Gathered):
    """Each item once, in the order of first appearance."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        super().__init__(dict.fromkeys(items))


class Greatest(NamedTuple):
    value: Any

    @classmethod
    def merge(cls, parts: Sequence["Greatest"]) -> "Greatest":
        return max(parts)


class First(NamedTuple):
    """The first shard decides for all."""

    value: Any

    @classmethod
    def merge(cls, parts: Sequence["First"]) -> "First":
        return parts[0]


class Same(NamedTuple):
    """What the shards must agree on, such as their format."""

    value: Any

    @classmethod
    def merge(cls, parts: Sequence["Same"]) -> "Same":
        if any(part != parts[0] for part in parts):
            raise InputError(MIXED)
        return parts[0]


class Mean(NamedTuple):
    total: float
    n: int

    @classmethod
    def of(cls, values: Any) -> "Mean":
        return cls(np.sum(values), len(values))

    @property
    def value(self) -> float:
        return float(self.total / self.n)


class Counts(NamedTuple):
    """How often some whole numbers occur. They ascend."""

    keys: Indices
    counts: Indices

    @classmethod
    def of(cls, numbers: Indices) -> "Counts":
        if not is_compact(int(numbers.max(initial=0)), len(numbers)):
            return cls(*np.unique(numbers, return_counts=True))
        keys = np.flatnonzero(counts := np.bincount(numbers))
        return cls(keys, counts[keys])

    @classmethod
    def merge(cls, parts: Sequence["Counts"]) -> "Counts":
        keys, counts = map(np.concatenate, zip(*parts, strict=True))
        distinct, owners = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(owners, counts).astype(np.int64))


def whole(view: View[T]) -> Fitting[T]:
    """Return what no merging can give. The problem's `coupling` must keep it from a cluster."""
    (only,) = yield lambda data: Gathered([view(data)])
    result: T = only
    return result


def typical_weight() -> Fitting[float]:
    """Return the mean of the examples' `costs` that are above 0."""
    mean = yield lambda data: Mean((costs := data.examples.costs).sum(), int(np.sum(costs > 0)))
    return float(mean.value) if mean.n else 1.0


def variance_of(rows: View[FeatureRows]) -> Fitting[float]:
    """Return what `FeatureRows.variance` would for all the shards' rows."""
    n = max((yield lambda data: rows(data).n_rows), 1)

    def moments(data: TrainingData) -> tuple[Floats, float]:
        _, indices, values = (own := rows(data)).arrays()
        squares = len(indices) if values is None else np.einsum("i,i", values, values)
        return own.combine(np.full(own.n_rows, 1 / n)), float(squares)

    mean, squares = yield moments
    return float(max(squares / n - float(np.einsum("i,i", mean, mean)), squares / n / 1000))
