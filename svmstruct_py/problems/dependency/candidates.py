"""Sentences as the compiled code takes them, and the labelled arcs that their trees may have."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.dataset import rows_of
from svmstruct_py.core.limits import require_memory
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.problems.dependency.attributes import Hashes
from svmstruct_py.problems.dependency.relations import Relations


class Sentences(NamedTuple):
    """Words as their attributes. In training they have their true heads and relations."""

    table: Hashes
    starts: Indices
    heads: Codes | None = None
    relations: Codes | None = None

    @property
    def truth(self) -> tuple[Codes, Codes]:
        assert self.heads is not None
        assert self.relations is not None
        return self.heads, self.relations

    def take(self, chosen: Indices) -> "Sentences":
        rows, starts = rows_of(self.starts, chosen)
        truth = (None if each is None else each[rows] for each in (self.heads, self.relations))
        return Sentences(self.table[rows], starts, *truth)


class Candidates(NamedTuple):
    """Word i has the rows `offsets[i]` to `offsets[i + 1]`, each a head and a relation.

    A row's cost is -log of its chance to be true, as the pruner sees it.
    """

    offsets: Indices
    table: Codes
    costs: Floats

    @classmethod
    def of(
        cls, words: Indices, n_words: int, heads: Any, relations: Any, costs: Floats
    ) -> "Candidates":
        """`words` ascend."""
        table = np.column_stack([heads, relations]).astype(np.int32)
        return cls(offsets_of(np.bincount(words, minlength=n_words)), table, costs)

    @classmethod
    def every(cls, starts: Indices, relations: Relations) -> "Candidates":
        lengths = np.repeat(np.diff(starts), np.diff(starts))
        remedy = Message("Give {candidates} a number above 0.")
        require_memory(10 * int(lengths.sum()) * len(relations), "all the arcs", remedy)
        words = np.repeat(np.arange(len(lengths)), lengths)
        heads = np.arange(len(words)) - offsets_of(lengths)[words]
        heads += heads > words - np.repeat(starts[:-1], np.diff(starts))[words]
        first, end = relations.ranges(heads).T
        arcs = np.repeat(np.arange(len(words)), end - first)
        numbers = np.arange(len(arcs)) + (first - offsets_of(end - first)[:-1])[arcs]
        return cls.of(words[arcs], len(lengths), heads[arcs], numbers, np.zeros(len(arcs)))

    @classmethod
    def join(cls, pieces: list["Candidates"]) -> "Candidates":
        counts = np.concatenate([np.diff(piece.offsets) for piece in pieces])
        _, tables, costs = zip(*pieces, strict=True)
        return cls(offsets_of(counts), np.concatenate(tables), np.concatenate(costs))

    def take(self, words: Indices) -> "Candidates":
        rows, offsets = rows_of(self.offsets, words)
        return Candidates(offsets, self.table[rows], self.costs[rows])

    def rows_of(self, heads: Codes, relations: Codes) -> Indices:
        """Return the rows that have each word's head and relation."""
        wanted = np.repeat(np.column_stack([heads, relations]), np.diff(self.offsets), axis=0)
        return np.flatnonzero((self.table == wanted).all(axis=1))
