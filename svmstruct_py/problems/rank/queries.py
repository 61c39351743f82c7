"""The lines of a ranking, grouped by query."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Dataset, Examples, rows_of
from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.problems.base import NO_QIDS, CutQids
from svmstruct_py.problems.vector.groups import groups_in_memory
from svmstruct_py.problems.vector.tables.schema import Schema


@dataclass(eq=False, repr=False)
class Queries(Dataset):
    """`grades` and `costs` are by line."""

    vectors: Vectors
    starts: Indices
    grades: Floats
    costs: Floats
    qids: CutQids = NO_QIDS
    schema: Schema | None = None

    @classmethod
    def of(
        cls,
        vectors: Vectors,
        grades: Floats,
        order: Indices,
        starts: Indices,
        costs: Floats | None = None,
    ) -> "Queries":
        in_order = vectors if (np.diff(order) > 0).all() else vectors.take(order)
        costs = np.ones(len(order)) if costs is None else costs[order]
        return cls(in_order, starts, grades[order], costs)

    def take(self, chosen: Indices) -> "Queries":
        return replace(self._lines(*rows_of(self.starts, chosen)), qids=NO_QIDS)

    def weighty(self) -> "Queries":
        """Leave out the lines of cost 0, and the queries that have no other."""
        if not len(kept := np.flatnonzero(self.costs)):
            raise InputError("every example has cost 0.")
        if len(kept) == len(self.costs):
            return self
        return self._lines(kept, np.unique(np.searchsorted(kept, self.starts)))

    def _lines(self, rows: Indices, starts: Indices) -> "Queries":
        own = self.vectors.take(rows), starts, self.grades[rows], self.costs[rows]
        return Queries(*own, self.qids, self.schema)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def example(self, index: int) -> tuple[Any, Any]:
        first, end = self.starts[index : index + 2]
        return self.vectors.slice(first, end).tolist(), self.grades[first:end].tolist()


def as_queries(examples: Examples) -> Queries:
    if isinstance(examples, Queries):
        return examples
    vectors, starts = groups_in_memory((x for x, _ in examples), "query")
    grades = by_query((y for _, y in examples), np.diff(starts), "grade")
    return Queries(vectors, starts, grades, np.ones(len(grades)))


def by_query(outputs: Iterable[Any], sizes: Iterable[int], noun: str) -> Floats:
    numbers = []
    for query, (y, size) in enumerate(zip(outputs, sizes, strict=True), 1):
        try:
            numbers.append(np.array(y, np.float64))
        except (TypeError, ValueError):
            numbers.append(np.zeros(0))
        if not size or numbers[-1].shape != (size,) or not np.isfinite(numbers[-1]).all():
            raise InputError(f"query {query} needs a vector, and a finite {noun} for each.")
    return np.concatenate(numbers)
