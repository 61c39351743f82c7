"""A file of nodes, and the file of edges that goes with it."""

import logging
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.errors import InputError, Message, UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.edges import (
    EDGES,
    NODES,
    EdgeLines,
    edges_beside,
    read_edges,
)
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io.boundaries import QID
from svmstruct_py.data_formats.io.shards import Joined, Piece
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.base import require_format, warn_of_shared_slacks
from svmstruct_py.problems.graph.graphs import Edges, Graphs, LabelledGraphs
from svmstruct_py.problems.graph.options import grid_shape

log = logging.getLogger(__name__)

# More lone nodes than this share, in graphs of several, suggest the edges of other graphs.
LONE_SHARE = 0.2
OTHER_GRAPHS = "Check that these are the edges of those graphs."


class Strays(NamedTuple):
    """Edges whose graph a shard lacks. Merging keeps those that all shards lack."""

    nodes: str
    lines: Indices
    qids: Indices

    @classmethod
    def merge(cls, parts: Sequence["Strays"]) -> "Strays":
        kept = np.all([np.isin(parts[0].lines, part.lines) for part in parts], axis=0)
        return cls(parts[0].nodes, parts[0].lines[kept], parts[0].qids[kept])

    def refuse(self, edges: str) -> None:
        if len(self.lines):
            message = f"{self.nodes} has no graph with qid {self.qids[0]}."
            raise InputError(message, edges, int(self.lines[0]), OTHER_GRAPHS)


def node_pieces(source: Joined) -> list[Piece]:
    if not (pieces := [each for each in source.pieces if not EDGES.search(each.path)]):
        raise source.error(None, "there are only edges here. Name the nodes.")
    return pieces


def node_files(source: Source) -> list[Source]:
    """Each file numbers its own graphs, so several are read one by one."""
    if not isinstance(source, Joined):
        return [source]
    return [Joined(each.name, [each], source._encoding) for each in node_pieces(source)]


def read_nodes(source: Source, pool: Pool, labelled: bool) -> svmlight.Lines:
    if EDGES.search(source.path):
        raise source.error(None, "this is a file of edges. Name that of the nodes.")
    if not any(QID.search(chunk.text, 0, 1000) for chunk in islice(source.preview(), 1)):
        require_format(source, ("svmhmm", "svmlight"))  # which imports every format
    lines = svmlight.read_all(source, pool.map)
    labels = lines.labels if labelled else svmlight.without_placeholders(lines).labels
    svmlight.check_classes(source, labels, lines.numbers, required=labelled)
    return lines


def read_graphs(
    source: Source, settings: Mapping[str, Any], pool: Pool, labelled: bool = True
) -> LabelledGraphs:
    files = node_files(source)
    if len(files) > 1 and isinstance(settings["edges"], str):
        raise UsageError(Message("{edges} is for one file. Put an X.edges beside each X.nodes."))
    parts = [_read_file(each, settings, pool, labelled) for each in files]
    return LabelledGraphs(
        Graphs.join([each.graphs for each in parts]),
        Coded.join([each.labels for each in parts]),
        np.concatenate([each.costs for each in parts]),
        {name: own for each in parts for name, own in each.strays.items()},
    )


def edge_file(source: Source, settings: Mapping[str, Any]) -> str | None:
    """A model holds no path, so its own `edges` is no string."""
    if isinstance(settings["edges"], str):
        return settings["edges"]
    return edges_beside(source.pieces[0].path if isinstance(source, Joined) else source.path)


def _read_file(
    source: Source, settings: Mapping[str, Any], pool: Pool, labelled: bool
) -> LabelledGraphs:
    lines, path = read_nodes(source, pool, labelled), edge_file(source, settings)
    starts, strays = _graph_starts(source, lines), {}
    if settings["grid"] and not isinstance(settings["edges"], str):
        height, width = grid_shape(settings["grid"])
        starts = _grid_starts(source, lines, starts, height, width)
        edges = Edges.of_grids(height, width, len(starts) - 1)
    elif path is None:
        name = NODES.sub(".edges", source.name) if NODES.search(source.name) else None
        hint = Message("Name the file of edges with {edges}, or give {grid}.")
        raise source.error(None, f"there is no {name or 'X.edges for an X.nodes'}.", hint)
    elif path == source.path == "-":
        raise UsageError(Message("the nodes and {edges} cannot both be standard input."))
    else:
        file = Source(path, source._encoding)
        edges, strays[file.name] = _edges(source, lines, starts, file, read_edges(file, pool.map))
    costs = lines.costs[starts[:-1]]
    if labelled:
        _check_answers(source, lines, starts)
    return LabelledGraphs(Graphs(lines.vectors, starts, edges), lines.labels, costs, strays)


def _graph_starts(source: Source, lines: svmlight.Lines) -> Indices:
    svmlight.require_qids_alike(source, lines)
    starts = lines.group_starts()
    is_again = np.ones(len(starts) - 1, bool)
    is_again[np.unique(lines.qids[starts[:-1]], return_index=True)[1]] = False
    for row in starts[:-1][is_again][:1]:
        hint = "Keep a graph's nodes together, and give each graph its own qid."
        raise source.error(lines.numbers[row], f"qid {lines.qids[row]} has come before.", hint)
    return starts


def _grid_starts(
    source: Source, lines: svmlight.Lines, starts: Indices, height: int, width: int
) -> Indices:
    """Without qids, one grid follows another."""
    size = height * width
    if not lines.has_qid[0]:
        starts = np.append(np.arange(0, len(lines), size), len(lines))
    for graph in np.flatnonzero(np.diff(starts) != size)[:1]:
        own = counted(int(starts[graph + 1] - starts[graph]), "node")
        message = Message(
            "this graph has {}, but {grid:{}} has {:,}.", own, f"{height}x{width}", size
        )
        raise source.error(lines.numbers[starts[graph]], message)
    return starts


def _check_answers(source: Source, lines: svmlight.Lines, starts: Indices) -> None:
    warn_of_shared_slacks(source, lines)
    for row in np.flatnonzero(lines.costs != np.repeat(lines.costs[starts[:-1]], np.diff(starts))):
        hint = Message("A cost weighs a whole graph. For its labels, there is {class_weights}.")
        raise source.error(lines.numbers[row], "the cost changes within a graph.", hint)
    for name in sorted({"?", "_"} & set(lines.labels.names)):
        row = np.argmax(lines.labels.codes == lines.labels.names.index(name))
        advice = "Training needs every node's label. Leave this one out, with its edges."
        raise source.error(lines.numbers[row], f"the label is {quote(name)}.", advice)


def _edges(
    source: Source, lines: svmlight.Lines, starts: Indices, file: Source, found: EdgeLines
) -> tuple[Edges, Strays]:
    qids, sizes = lines.qids[starts[:-1]], np.diff(starts)
    if len(qids) > 1 and not found.has_qid.all():
        message = f"the edge has no qid, but {source.name} has {counted(len(qids), 'graph')}."
        raise file.error(found.numbers[np.argmin(found.has_qid)], message)
    order = np.argsort(qids)
    graphs = order[np.searchsorted(qids[order], found.qids).clip(max=len(qids) - 1)]
    is_stray = found.has_qid & ((qids[graphs] != found.qids) | ~lines.has_qid[0])
    strays = Strays(str(source.name), found.numbers[is_stray], found.qids[is_stray])
    piece = source.pieces[0] if isinstance(source, Joined) else None
    if not (piece and (piece.skipped or piece.end)):
        strays.refuse(file.name)
    ends, vectors, numbers = found.ends, found.vectors, found.numbers
    if is_stray.any():
        own = np.flatnonzero(~is_stray)
        ends, vectors, numbers, graphs = ends[own], vectors.take(own), numbers[own], graphs[own]

    for edge, side in np.argwhere((ends < 1) | (ends > sizes[graphs, None]))[:1]:
        node, size = ends[edge, side], counted(int(sizes[graphs[edge]]), "node")
        hint = "Nodes are counted from 1, in each graph. " + OTHER_GRAPHS * bool(node > 0)
        message = f"there is no node {node}: in {source.name} this graph has {size}."
        raise file.error(numbers[edge], message, hint.strip())
    edges, loops, repeats = Edges.tidied(ends + (starts[graphs, None] - 1), vectors)
    for rows, what in ((loops, "joins a node to itself"), (repeats, "repeats an earlier one")):
        if len(rows):
            others = f", as are {len(rows) - 1:,} more such" * (len(rows) > 1)
            message = f"this edge {what}, so it is left out{others}."
            log.warning("%s", file.error(numbers[rows[0]], message))

    is_lone = np.repeat(sizes > 1, sizes)
    is_lone[edges.ends] = False
    if (n_lone := int(is_lone.sum())) > LONE_SHARE * len(lines):
        message = f"{file.name} has no edge for this node, nor for {n_lone - 1:,} more."
        log.warning("%s", source.error(lines.numbers[np.argmax(is_lone)], message, OTHER_GRAPHS))
    return edges, strays
