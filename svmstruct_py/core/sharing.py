"""What a problem learns from all of its examples, when this process holds only a shard of them.

Every shard runs the same `prepare`. Wherever that needs a figure or a vocabulary of the whole
training set, it surveys its own examples and calls `merged`, which gives every shard the same
answer. All shards must therefore make the same calls in the same order, from the thread that
prepares. On one machine the one survey is the answer.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

import numpy as np

T = TypeVar("T")
Name = TypeVar("Name", bound=Hashable)


class Peers(Protocol):
    """The other shards, as shard `number` sees them."""

    number: int

    def exchange(self, own: T, merge: Callable[[Sequence[T]], T]) -> T: ...


_peers: ContextVar[Peers | None] = ContextVar("peers", default=None)


@contextmanager
def among(peers: Peers) -> Iterator[None]:
    token = _peers.set(peers)
    try:
        yield
    finally:
        _peers.reset(token)


def is_shard() -> bool:
    return _peers.get() is not None


def is_first() -> bool:
    return (peers := _peers.get()) is None or peers.number == 0


def merged(own: T, merge: Callable[[Sequence[T]], T]) -> T:
    """Return what `merge` makes of all the shards' surveys, which it gets in their order."""
    return own if (peers := _peers.get()) is None else peers.exchange(own, merge)


def total(own: T) -> T:
    """Add numbers, or arrays."""
    add: Any = sum
    return merged(own, add)


def greatest(own: T) -> T:
    largest: Any = max
    return merged(own, largest)


def mean(values: Any) -> float:
    return float(total(np.sum(values)) / total(len(values)))


def gathered(own: Iterable[T]) -> list[T]:
    return merged(list(own), lambda lists: [item for each in lists for item in each])


def union(own: Iterable[Name]) -> list[Name]:
    """Keep the order of first appearance."""
    return merged(
        list(dict.fromkeys(own)), lambda lists: list(dict.fromkeys(n for e in lists for n in e))
    )


def decided(decide: Callable[[], T]) -> T:
    """Let the shard that has the start of the data decide for all."""
    return gathered([decide()] if is_first() else [])[0]


def place(n_own: int) -> tuple[int, int]:
    """Return how many items the earlier shards have, and how many all have."""
    counts, peers = gathered([n_own]), _peers.get()
    return sum(counts[: peers.number if peers else 0]), sum(counts)
