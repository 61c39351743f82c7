"""Building pair graphs, and partitions of their items."""

from collections.abc import Sequence

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Codes, Indices, Mask
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph
from svmstruct_py.data_formats.records import Coded, offsets_of


def graph_of(n_items: int, earlier: Codes, later: Codes) -> PairGraph:
    """Return one set, whose pairs are sorted by the later item and then the earlier."""
    starts = offsets_of(np.bincount(later, minlength=n_items))
    return PairGraph(offsets_of([n_items]), starts, np.ascontiguousarray(earlier))


def complete_graph(n_items: int) -> PairGraph:
    items = np.arange(n_items, dtype=np.int32)
    partners = np.concatenate([items[:0], *(items[:item] for item in range(n_items))])
    return PairGraph(offsets_of([n_items]), offsets_of(items.astype(np.int64)), partners)


def joined(graphs: Sequence[PairGraph]) -> PairGraph:
    """Return one graph with a set for each of `graphs`."""
    sets, arrays = offsets_of([each.n_items for each in graphs]), [g.arrays() for g in graphs]
    starts = offsets_of(np.concatenate([np.diff(own[1]) for own in arrays]))
    partners = [own[2] + np.int32(first) for own, first in zip(arrays, sets, strict=False)]
    return PairGraph(sets, starts, np.concatenate(partners))


def first_items(labels: Sequence[object]) -> Codes:
    """Name each item's cluster by its first item."""
    codes = Coded.of(labels).codes
    firsts: Indices = np.unique(codes, return_index=True)[1]
    return firsts[codes].astype(np.int32)


def together(graph: PairGraph, clusters: Codes) -> Mask:
    """Say for each pair whether it lies within a cluster."""
    earlier, later = graph.ends()
    return np.asarray(clusters[earlier] == clusters[later])
