"""Making one numbering of the template features that several shards have counted."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Codes, Indices


class TemplateCounts(NamedTuple):
    """For each family, its features as rows of numbers into `strings`, and their counts.

    A number below 0 is a place outside the sentence.
    """

    strings: list[str]
    keys: list[Codes]
    counts: list[Indices]
    min_count: int

    @classmethod
    def merge(cls, parts: Sequence["TemplateCounts"]) -> "TemplateCounts":
        return _merged(parts, parts[0].min_count)


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """Use the smallest signed type that will do, since one worker holds all the shards' counts."""
    return numbers.astype(np.min_scalar_type(-int(np.abs(numbers).max(initial=0)) - 1))


def _merged(parts: Sequence[TemplateCounts], min_count: int) -> TemplateCounts:
    """The order is the same however the data was cut: common features first, which is faster."""
    strings = sorted({string for part in parts for string in part.strings})
    numbers = {string: number for number, string in enumerate(strings)}
    tables = [np.array([numbers[s] for s in part.strings] + [0], np.int32) for part in parts]
    whole = TemplateCounts(strings, [], [], min_count)
    for family in range(len(parts[0].keys)):
        own = zip((part.keys[family] for part in parts), tables, strict=True)
        keys = np.concatenate([np.where(k < 0, k, table[np.maximum(k, 0)]) for k, table in own])
        keys, counts = _summed(keys, np.concatenate([part.counts[family] for part in parts]))
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        whole.keys.append(keys[order])
        whole.counts.append(counts[order])
    return whole


def _summed(keys: Codes, counts: Indices) -> tuple[Codes, Indices]:
    order = np.lexsort(keys.T) if keys.shape[1] else np.arange(len(keys))
    keys, is_first = keys[order], np.ones(len(keys), bool)
    is_first[1:] = (keys[1:] != keys[:-1]).any(axis=1)
    return keys[is_first], np.bincount(np.cumsum(is_first) - 1, counts[order]).astype(np.int64)
