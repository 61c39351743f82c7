"""Graphs in memory, as pystruct has them: (node features, edges, edge features), or a grid."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import labels_in_memory
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.features.ids import vectors_in_memory, vectors_of_matrix
from svmstruct_py.problems.graph.graphs import Edges, Graphs, LabelledGraphs

log = logging.getLogger(__name__)

FORM = (
    "A graph is (node features, edges) or (node features, edges, edge features), where an edge is "
    "two nodes counted from 0. A grid is an array (rows, columns, features)."
)


def graphs_in_memory(inputs: Iterable[Any]) -> Graphs:
    """There must be an input."""
    parts, untidy = list[Graphs](), list[int]()
    for number, x in enumerate(inputs):
        try:
            graph, n_left_out = (x, 0) if isinstance(x, Graphs) else _graph(x)
            for kind, one, other in _widths(parts[0] if parts else graph, graph):
                raise InputError(
                    f"its {kind} have {other:,} features, but those of graph 0 {one:,}."
                )
        except InputError as error:
            raise InputError(f"graph {number}: {error.message}", hint=error.hint) from None
        parts.append(graph)
        untidy += [number] * n_left_out
    if untidy:
        text = "left out, as a loop or a repeat: %s, the first in graph %d."
        log.warning(text, counted(len(untidy), "edge"), untidy[0])
    return Graphs.join(parts)


def labelled_in_memory(examples: Examples) -> LabelledGraphs:
    if isinstance(examples, LabelledGraphs):
        return examples
    graphs = graphs_in_memory(x for x, _ in examples)
    labels = outputs_in_memory([y for _, y in examples], graphs.starts)[0]
    return LabelledGraphs(graphs, labels, np.ones(len(graphs)))


def outputs_in_memory(
    outputs: Iterable[Any], starts: Indices | None = None
) -> tuple[Coded, Indices]:
    """Return all the nodes' labels, and where each graph starts. That must be at any `starts`."""
    lists = list(map(flat, outputs))
    own = offsets_of(list(map(len, lists)))
    if starts is not None:
        require_a_label_each(starts, own)
    return labels_in_memory(chain(*lists)), own


def require_a_label_each(node_starts: Indices, label_starts: Indices) -> None:
    sizes, counts = np.diff(node_starts).tolist(), np.diff(label_starts).tolist()
    if len(sizes) != len(counts):
        raise InputError(f"there are labels for {len(counts):,} of {counted(len(sizes), 'graph')}.")
    for number, (size, count) in enumerate(zip(sizes, counts, strict=True)):
        if size != count:
            found = f"{counted(size, 'node')}, but {counted(count, 'label')}"
            raise InputError(f"graph {number} has {found}.")


def flat(y: Any) -> list[Any]:
    """Return a graph's labels in a list. A grid's may come in rows."""
    return list(np.asarray(y, object).ravel())


def _graph(x: Any) -> tuple[Graphs, int]:
    """Also return how many edges were left out."""
    if isinstance(x, np.ndarray) and x.ndim == 3 and x.size:
        nodes = _vectors(x.reshape(-1, x.shape[2]))
        return Graphs(
            nodes, np.array([0, len(nodes)]), Edges.of_grids(x.shape[0], x.shape[1], 1)
        ), 0
    if not isinstance(x, tuple | list) or len(x) not in (2, 3):
        raise InputError(f"this is a {type(x).__name__} of another form.", hint=FORM)
    nodes, ends = _vectors(x[0]), _ends(x[1])
    vectors = Vectors.empty(len(ends)) if len(x) == 2 or x[2] is None else _vectors(x[2])
    if not len(nodes):
        raise InputError("it has no nodes.")
    if len(vectors) != len(ends):
        raise InputError(f"it has {counted(len(ends), 'edge')}, but features for {len(vectors):,}.")
    for edge, side in np.argwhere((ends < 0) | (ends >= len(nodes)))[:1]:
        message = f"edge {edge} has the node {ends[edge, side]:.0f}"
        raise InputError(f"{message}, but the nodes are 0 to {len(nodes) - 1}.")
    edges, *left_out = Edges.tidied(ends.astype(np.int64), vectors)
    edges.vectors = replace(edges.vectors, width=vectors.width)
    return Graphs(nodes, np.array([0, len(nodes)]), edges), sum(map(len, left_out))


def _ends(edges: Any) -> Any:
    try:
        ends = np.asarray(edges if hasattr(edges, "shape") else list(edges), float)
    except (TypeError, ValueError):
        ends = np.zeros(1)
    if ends.size and (ends.shape[1:] != (2,) or (ends != np.round(ends)).any()):
        raise InputError("its edges are not rows of two whole numbers.", hint=FORM)
    return ends.reshape(-1, 2)


def _vectors(rows: Any) -> Vectors:
    if isinstance(rows, list | tuple) and (not rows or isinstance(rows[0], Mapping)):
        return vectors_in_memory(rows)
    try:
        matrix = rows.tocsr() if hasattr(rows, "tocsr") else np.asarray(rows)
    except ValueError:
        matrix = np.zeros(1)
    if matrix.shape == (0,):
        return Vectors.empty(0)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError("its features are not a matrix of numbers.", hint=FORM)
    return replace(vectors_of_matrix(matrix.astype(np.float64, copy=False)), width=matrix.shape[1])


def _widths(first: Graphs, graph: Graphs) -> list[tuple[str, int, int]]:
    """List the features that are dense in both graphs, and differ in number."""
    pairs = {
        "nodes": (first.nodes, graph.nodes),
        "edges": (first.edges.vectors, graph.edges.vectors),
    }
    widths = ((kind, one.width, other.width) for kind, (one, other) in pairs.items())
    return [(kind, one, other) for kind, one, other in widths if 0 < one != other > 0]
