"""The forms in which the batch hooks take examples and give vectors."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any, TypeVar

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.cython_ext.inference.plugin.hook_oracle import BATCH_SIZE

T = TypeVar("T")


def as_batch(items: Any) -> Any:
    """Return numbers, or arrays of one shape, as a new array, and other items as a list."""
    if isinstance(items, np.ndarray):
        return items
    kinds = set(map(type, items := list(items)))
    are_numbers = all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds)
    are_alike = kinds == {np.ndarray} and len({each.shape for each in items}) == 1
    return np.array(items) if are_numbers or are_alike else items


def part_of(batch: Any, chosen: Indices) -> Any:
    """Return a copy, so that a hook may work in place."""
    return batch[chosen] if isinstance(batch, np.ndarray) else [batch[k] for k in chosen.tolist()]


def items_of(batch: Any) -> list[Any]:
    return list(batch.tolist() if isinstance(batch, np.ndarray) and batch.ndim == 1 else batch)


def rows_of(vectors: Any) -> list[Any]:
    """Return what `psi_batch` gave as what `psi` may give."""
    if hasattr(vectors, "tocsr"):
        matrix = vectors.tocsr()
        return [(matrix.indices[a:b], matrix.data[a:b]) for a, b in pairwise(matrix.indptr)]
    return list(zip(*vectors, strict=True) if isinstance(vectors, tuple) else vectors)


def in_batches(items: Iterable[T], size: int = BATCH_SIZE) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch
