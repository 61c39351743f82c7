"""Examples, as training reads, counts and slices them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.records import offsets_of

T = TypeVar("T")
Examples = Sequence[tuple[Any, Any]]


class Dataset(Sequence[tuple[Any, Any]]):
    """Examples held in arrays, which become Python objects only when asked for."""

    @abstractmethod
    def example(self, index: int) -> tuple[Any, Any]: ...

    def take(self, chosen: Indices) -> Examples:
        """Return some of the examples. A subclass does so without making Python objects."""
        return some(self, chosen)

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        return self.example(chosen) if isinstance(chosen, int) else list(map(self.example, chosen))


class Consumable(Dataset):
    """Examples that their owner gives up, so that their memory is free once they are prepared."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples

    def __len__(self) -> int:
        return len(self._examples)

    def example(self, index: int) -> tuple[Any, Any]:
        return self._examples[index]

    def release(self) -> Examples:
        examples, self._examples = self._examples, ()
        return examples


class TrainingData:
    """The examples at hand while a problem is fitted and bound: all of them, or one shard's.

    `examples` is what the problem's `dataset` gave. `shard` counts from 0, or is None.
    """

    def __init__(self, examples: Any, pool: Pool, shard: int | None = None) -> None:
        self.examples, self.pool, self.shard = examples, pool, shard
        self._encoded: dict[object, tuple[object, Any]] = {}

    @property
    def is_whole(self) -> bool:
        return self.shard is None

    def first(self, sizes: Sequence[int]) -> int:
        """Return the place of this shard's first item, given how many each shard has."""
        return sum(sizes[: self.shard or 0])

    def encoded(self, by: object, encode: Callable[[], T], instead_of: object = None) -> T:
        """Encode the examples once for each name or encoder `by`, and free an earlier encoding."""
        if _key(by) not in self._encoded:
            self._encoded[_key(by)] = by, encode()
            self._encoded.pop(_key(instead_of), None)
        found: T = self._encoded[_key(by)][1]
        return found


def _key(encoder: object) -> object:
    return encoder if isinstance(encoder, str) else id(encoder)


def take(examples: Examples, chosen: Indices) -> Examples:
    """Return some of the examples, in the form that they have."""
    return examples.take(chosen) if isinstance(examples, Dataset) else some(examples, chosen)


def some(items: Sequence[T], chosen: Indices) -> list[T]:
    return [items[k] for k in chosen.tolist()]


def rows_of(starts: Indices, chosen: Indices) -> tuple[Indices, Indices]:
    """Return the rows of the chosen examples, and where each example starts among them."""
    lengths = np.diff(starts)[chosen]
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts[chosen] - offsets[:-1], lengths), offsets
