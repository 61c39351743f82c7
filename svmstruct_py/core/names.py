"""The names along one side of a table of weights. A name is built only when it is asked for."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Indices, Mask
from svmstruct_py.data_formats.records import offsets_of

if TYPE_CHECKING:
    from typing_extensions import Self

BATCH = 1 << 16


class Names(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, places: Indices) -> list[str]: ...

    @abstractmethod
    def places_in(self, other: "Self") -> Indices:
        """Return where each of these is among `other`, or -1."""

    def mentioning(self, label: str) -> Mask:
        """Say which of these are the label, or have it as a part."""
        return np.zeros(len(self), bool)

    def containing(self, text: str) -> Mask:
        return np.fromiter((text in name for name in self), bool, len(self))

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), BATCH):
            yield from self.take(np.arange(first, min(first + BATCH, len(self))))


class Listed(Names):
    """`keys` say what is the same in two models, where the names alone do not."""

    def __init__(self, names: Sequence[str], keys: Sequence[Hashable] | None = None) -> None:
        self.names, self.keys = names, names if keys is None else keys

    def __len__(self) -> int:
        return len(self.names)

    def take(self, places: Indices) -> list[str]:
        return [self.names[place] for place in places.tolist()]

    def places_in(self, other: "Self") -> Indices:
        ours, theirs = self.keys, other.keys
        if len(set(ours)) < len(ours) or len(set(theirs)) < len(theirs):
            ours, theirs = _told_apart(ours), _told_apart(theirs)
        places = {key: place for place, key in enumerate(theirs)}
        return np.array([places.get(key, -1) for key in ours], np.int64)

    def mentioning(self, label: str) -> Mask:
        named = zip(self.names, self.keys, strict=True)
        return np.array([name == label or _has_part(key, label) for name, key in named], bool)


class Numbered(Names):
    """Whole numbers, ascending."""

    def __init__(self, ids: Indices) -> None:
        self.ids = ids

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, places: Indices) -> list[str]:
        return list(map(str, self.ids[places].tolist()))

    def places_in(self, other: "Self") -> Indices:
        places = np.searchsorted(other.ids, self.ids)
        return np.where(other.ids.take(places, mode="clip") == self.ids, places, -1)


class Joined(Names):
    """Several lists, one after another."""

    def __init__(self, parts: Sequence[Names]) -> None:
        self.parts, self.starts = parts, offsets_of([len(part) for part in parts])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def take(self, places: Indices) -> list[str]:
        names = np.empty(len(places), object)
        owners = np.searchsorted(self.starts, places, "right") - 1
        for owner in np.unique(owners):
            own = owners == owner
            names[own] = self.parts[owner].take(places[own] - self.starts[owner])
        return list(names)

    def places_in(self, other: "Self") -> Indices:
        places = np.full(len(self), -1)
        for part, start, (match, base) in zip(
            self.parts, self.starts, self.counterparts(other), strict=False
        ):
            if match is not None and len(match):
                found = part.places_in(match)
                places[start : start + len(part)] = np.where(found < 0, -1, found + base)
        return places

    def mentioning(self, label: str) -> Mask:
        return np.concatenate([np.zeros(0, bool), *(part.mentioning(label) for part in self.parts)])

    def counterparts(self, other: "Self") -> list[tuple[Names | None, int]]:
        """Return each part's like in `other`, and where that starts."""
        return list(zip(other.parts, other.starts.tolist(), strict=False))


class Runs(Names):
    """Every run of `length` labels, the earliest first and slowest."""

    def __init__(self, labels: Listed, length: int) -> None:
        self.labels, self.length = labels, length

    def __len__(self) -> int:
        return int(len(self.labels) ** self.length)

    def take(self, places: Indices) -> list[str]:
        digits = np.unravel_index(places, (len(self.labels),) * self.length)
        return list(map(" ".join, zip(*map(self.labels.take, digits), strict=True)))

    def places_in(self, other: "Self") -> Indices:
        single, places = self.labels.places_in(other.labels), np.zeros(1, np.int64)
        for _ in range(self.length):
            known = np.outer(places >= 0, single >= 0)
            places = np.where(known, np.add.outer(places * len(other.labels), single), -1).ravel()
        return places

    def mentioning(self, label: str) -> Mask:
        single, found = self.labels.mentioning(label), np.zeros(1, bool)
        for _ in range(self.length):
            found = np.logical_or.outer(found, single).ravel()
        return found


def _has_part(key: Hashable, part: str) -> bool:
    if isinstance(key, tuple | frozenset):
        return any(_has_part(each, part) for each in key)
    return key == part


def _told_apart(keys: Sequence[Hashable]) -> list[Hashable]:
    """The second use of a key matches its second use in the other list, and so on."""
    seen: Counter[Hashable] = Counter()
    numbered: list[Hashable] = []
    for key in keys:
        numbered.append((key, seen[key]))
        seen[key] += 1
    return numbered
