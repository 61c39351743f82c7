"""Messages among the workers of a run: down a tree, up it, and sums that all of them get."""

import pickle
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from svmstruct_py.core.packed import Packed, are_indices_shorter
from svmstruct_py.core.statistics import merge
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.consensus_steps import with_zeros, without_zeros

T = TypeVar("T")


class Vector:
    """Adds up like a statistic, and travels without its zeros."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    def __reduce__(self) -> tuple[Any, ...]:
        if are_indices_shorter(int(np.count_nonzero(mask := self.values != 0)), len(mask)):
            return Vector.unpacked, (Packed.of(self.values), len(mask))
        return Vector.unpacked, (Packed(np.packbits(mask), without_zeros(self.values)), len(mask))

    @classmethod
    def unpacked(cls, packed: Packed, size: int) -> "Vector":
        if packed.has_bits:
            return cls(with_zeros(np.unpackbits(packed.places, count=size), packed.values))
        values = np.zeros(size)
        values[packed.indices()] = packed.values
        return cls(values)

    @classmethod
    def merge(cls, parts: Sequence["Vector"]) -> "Vector":
        return cls(sum((part.values for part in parts[1:]), parts[0].values))


class Team:
    """All `size` workers must make the same calls in the same order. Rank 0 is the leader.

    `post(rank, n, data)` sends that rank its nth message from here, and `take(rank, n)` waits for
    the nth from there. `n_bytes` counts both ways, and the leader counts `n_rounds`.
    """

    def __init__(
        self,
        rank: int,
        size: int,
        post: Callable[[int, int, bytes], None],
        take: Callable[[int, int], bytes],
    ) -> None:
        self.rank, self.size, self.n_rounds, self.n_bytes = rank, size, 0, 0
        self._post, self._take = post, take
        self._n_sent, self._n_received = Counter[int](), Counter[int]()
        self._parent, self._children = (rank - 1) // 2, range(size)[2 * rank + 1 : 2 * rank + 3]

    def spread(self, value: object = None) -> Any:
        """Return the leader's value."""
        data = self._receive(self._parent) if self.rank else _pickled(value)
        for child in self._children:
            self._send(child, data)
        return pickle.loads(data) if self.rank else value

    def collect(self, value: T) -> T:
        """Merge the values as statistics. Only the leader gets the whole."""
        value = merge([value, *(pickle.loads(self._receive(child)) for child in self._children)])
        if self.rank:
            self._send(self._parent, _pickled(value))
        return value

    def total(self, value: T) -> T:
        """As `collect`, but all get the same result, by recursive doubling.

        Those beyond the greatest power of 2 go through a partner below it.
        """
        rank, n_steps = self.rank, self.size.bit_length() - 1
        has_partner = (partner := rank ^ 1 << n_steps) < self.size
        if partner < rank:
            self._send(partner, _pickled(value))
            whole: T = pickle.loads(self._receive(partner))
            return whole
        if has_partner:
            value = merge([value, pickle.loads(self._receive(partner))])
        for other in (rank ^ 1 << step for step in range(n_steps)):
            self._send(other, _pickled(value))
            pair = [value, pickle.loads(self._receive(other))]
            value = merge(pair if rank < other else pair[::-1])
        if has_partner:
            self._send(partner, _pickled(value))
        return value

    def _send(self, rank: int, data: bytes) -> None:
        self._n_sent[rank] += 1
        self.n_bytes += len(data)
        self._post(rank, self._n_sent[rank], data)

    def _receive(self, rank: int) -> bytes:
        self._n_received[rank] += 1
        data = self._take(rank, self._n_received[rank])
        self.n_bytes += len(data)
        return data


def _pickled(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
