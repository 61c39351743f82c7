"""The edges of graphs, a line each:  [qid:G] i j id:value …"""

import os
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Indices, Mask
from svmstruct_py.cython_ext.text.scan_edges import scan_edges
from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.data_formats.datasets.svmlight_scan import scan
from svmstruct_py.data_formats.errors import InputError, quote
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Vectors

LINE_FORM = "Each line of edges is: qid:GRAPH NODE NODE id:value ..."
COMPRESSIONS = ("", ".gz", ".bz2", ".xz")
NODES, EDGES = (re.compile(rf"(?i)\.{kind}(\.gz|\.bz2|\.xz)?$") for kind in ("nodes", "edges"))


@dataclass(eq=False, repr=False)
class EdgeLines:
    """`ends` has each edge's two nodes, as they are written."""

    numbers: Indices
    has_qid: Mask
    qids: Indices
    ends: Indices
    vectors: Vectors

    def __len__(self) -> int:
        return len(self.numbers)


def edges_beside(path: str) -> str | None:
    """Return the file X.edges for X.nodes, if there is one. Either may be compressed."""
    if not (match := NODES.search(path)):
        return None
    stem = path[: match.start()] + (".EDGES" if match[0][:6].isupper() else ".edges")
    names = (stem + suffix for suffix in (match[1] or "", *COMPRESSIONS))
    return next(filter(os.path.exists, names), None)


def read_edges(source: Source, mapper: Any = map) -> EdgeLines:
    """`mapper` may scan several chunks at once."""
    pieces = list(mapper(partial(_scan, source), source.chunks()))
    heads = np.concatenate([np.zeros((0, 5), np.int64), *(heads for heads, _ in pieces)])
    vectors = Vectors.join(vectors for _, vectors in pieces)
    return EdgeLines(heads[:, 0], heads[:, 1] > 0, heads[:, 2], heads[:, 3:], vectors)


def _scan(source: Source, chunk: Chunk) -> tuple[Indices, Vectors]:
    try:
        heads, rest = scan_edges(chunk.text)
    except ScanError as error:
        message = f"{quote(error.detail)} does not start with the numbers of two nodes."
        raise source.error(chunk.first_line + error.line, message, LINE_FORM) from None
    heads[:, 0] += chunk.first_line
    if rest is None:
        return heads, Vectors.empty(len(heads))
    try:
        found = scan(source, Chunk(rest, chunk.first_line))
    except InputError as error:
        error.hint = LINE_FORM if str(error.hint).startswith("Each line") else error.hint
        raise
    # The fields up to the first pair are taken for a label, of which the head left only a 0.
    for code, name in enumerate(found.label_names):
        if name != "0":
            message = f"{quote(name[1:].split()[0])} is not an id:value pair."
            line = heads[found.label_codes.tolist().index(code), 0]
            raise source.error(line, message, LINE_FORM)
    is_late = np.asarray(found.has_qid) > 0
    is_odd = (np.asarray(found.costs) != 1) | (np.asarray(found.sids) != 0)
    for line in heads[is_odd | (is_late & (heads[:, 1] > 0)), 0][:1]:
        raise source.error(line, "an edge has one qid, and no cost or sid.", LINE_FORM)
    heads[is_late, 1], heads[is_late, 2] = True, np.asarray(found.qids)[is_late]
    return heads, Vectors.of(found)
