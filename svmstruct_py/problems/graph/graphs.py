"""Graphs as arrays, whether they come from files or from memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Dataset, rows_of
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.graph.topology import Topology
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of


@dataclass(eq=False, repr=False)
class Edges:
    """`ends` count through the nodes of all graphs, and are in the order that `Topology` needs.

    A mirror is an earlier edge again, the other way round. Only grids say which edges go down.
    """

    ends: Indices
    vectors: Vectors
    is_mirror: Mask
    is_down: Mask | None = None

    @classmethod
    def tidied(cls, ends: Indices, vectors: Vectors) -> tuple["Edges", Indices, Indices]:
        """Sort edges. Leave out the loops and the exact repeats, and return where those were."""
        (first, second), n = ends.T, int(ends.max(initial=0)) + 1
        keys = np.minimum(first, second) * n + np.maximum(first, second)
        order, loops = np.argsort(keys, kind="stable"), np.flatnonzero(first == second)
        order = order[first[order] != second[order]] if len(loops) else order
        is_mirror, is_repeat = np.zeros((2, len(ends)), bool)
        if (is_parallel := np.diff(keys[order]) == 0).any():
            own = order[np.append(is_parallel, False) | np.append(False, is_parallel)]
            alike = [keys[own].astype(np.uint64), _digests(vectors.take(own))]
            is_mirror[own] = _is_again(alike)
            is_repeat[own] = _is_again([*alike, first[own].astype(np.uint64)])
            order = order[~is_repeat[order]]
        edges = cls(ends, vectors, is_mirror)
        is_sorted = len(order) == len(ends) and (np.diff(order) > 0).all()
        return edges if is_sorted else edges.take(order), loops, np.flatnonzero(is_repeat)

    @classmethod
    def of_grids(cls, height: int, width: int, n_grids: int) -> "Edges":
        """Each node has an edge to the right and one down, where there is a node."""
        exists = np.ones((n_grids, height, width, 2), bool)
        exists[:, :, -1, 0] = exists[:, -1, :, 1] = False
        places = np.flatnonzero(exists)
        nodes, is_down = places >> 1, (places & 1).astype(bool)
        ends = np.column_stack([nodes, nodes + np.where(is_down, width, 1)])
        return cls(ends, Vectors.empty(len(ends)), np.zeros(len(ends), bool), is_down)

    def __len__(self) -> int:
        return len(self.ends)

    def take(self, chosen: Indices) -> "Edges":
        is_down = None if self.is_down is None else self.is_down[chosen]
        return Edges(self.ends[chosen], self.vectors.take(chosen), self.is_mirror[chosen], is_down)


@dataclass(eq=False, repr=False)
class Graphs:
    """Graph g has the nodes from `starts[g]` on."""

    nodes: Vectors
    starts: Indices
    edges: Edges

    @classmethod
    def join(cls, parts: Sequence["Graphs"]) -> "Graphs":
        if len(parts) == 1:
            return parts[0]
        edges, firsts = [each.edges for each in parts], offsets_of([len(x.nodes) for x in parts])
        downs = [each.is_down for each in edges if each.is_down is not None]
        return cls(
            joined_vectors([each.nodes for each in parts]),
            offsets_of(np.concatenate([np.diff(each.starts) for each in parts])),
            Edges(
                np.concatenate([own.ends + at for own, at in zip(edges, firsts, strict=False)]),
                joined_vectors([each.vectors for each in edges]),
                np.concatenate([each.is_mirror for each in edges]),
                np.concatenate(downs) if len(downs) == len(edges) else None,
            ),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.starts, np.ascontiguousarray(self.edges.ends))

    def taken_as(self, is_directed: bool) -> "Graphs":
        """Without direction, an edge that is given both ways counts once."""
        return self if is_directed else self._undirected

    @cached_property
    def _undirected(self) -> "Graphs":
        if not self.edges.is_mirror.any():
            return self
        return replace(self, edges=self.edges.take(np.flatnonzero(~self.edges.is_mirror)))

    @cached_property
    def _edge_starts(self) -> Indices:
        return np.searchsorted(np.minimum(*self.edges.ends.T), self.starts)

    def take(self, chosen: Indices) -> "Graphs":
        rows, starts = rows_of(self.starts, chosen)
        own, edge_starts = rows_of(self._edge_starts, chosen)
        edges = self.edges.take(own)
        edges.ends += np.repeat(starts[:-1] - self.starts[chosen], np.diff(edge_starts))[:, None]
        return Graphs(self.nodes.take(rows), starts, edges)


@dataclass(eq=False, repr=False)
class LabelledGraphs(Dataset):
    """`strays` has, for each file of edges, the lines whose graph is not among these.

    Only a shard has any, since other shards may have that graph.
    """

    graphs: Graphs
    labels: Coded
    costs: Floats
    strays: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.graphs)

    def example(self, index: int) -> tuple[Any, Any]:
        own = self.take(np.array([index]))
        return own.graphs, own.labels.tolist()

    def take(self, chosen: Indices) -> "LabelledGraphs":
        labels = Coded(self.labels.codes[rows_of(self.graphs.starts, chosen)[0]], self.labels.names)
        return LabelledGraphs(self.graphs.take(chosen), labels.compacted(), self.costs[chosen])


def joined_vectors(parts: Sequence[Vectors]) -> Vectors:
    return replace(Vectors.join(parts), width=max(each.width for each in parts))


def _digests(vectors: Vectors) -> Any:
    """Return 64 bits for each vector, which are the same for equal ones."""
    values = vectors.filled_values()
    words = values.view(np.uint64)
    for salt in (np.uint64(0), vectors.ids.astype(np.uint64), np.uint64(0)):
        words = (words ^ (words >> np.uint64(32)) ^ salt) * np.uint64(0x9E3779B97F4A7C15)
    sums = np.append(np.uint64(0), np.cumsum(words * (values != 0)))
    return np.diff(sums[vectors.indptr])


def _is_again(columns: Sequence[Any]) -> Mask:
    """Say which rows are the same as an earlier one."""
    order, is_again = np.lexsort(columns), np.zeros(len(columns[0]), bool)
    is_again[order[1:]] = np.all([np.diff(column[order]) == 0 for column in columns], axis=0)
    return is_again
