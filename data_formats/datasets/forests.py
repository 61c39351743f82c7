"""SVM-light-TK's lines, which have trees and vectors. A line's input is the text of those."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from svmstruct_py.cython_ext.text.scan_error import ScanError
from svmstruct_py.cython_ext.text.scan_forests import Forests
from svmstruct_py.cython_ext.text.scan_svmlight import scan_svmlight
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.svmlight import Lines
from svmstruct_py.data_formats.datasets.svmlight_scan import explain
from svmstruct_py.data_formats.errors import InputError, quote
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Items, Vectors

LINE_FORM = "Each line is: label |BT| (S (NP (N dog))(VP (V runs))) |ET| id:value ..."
FAULTS = {
    "unended": "no |ET| follows the tree {}.",
    "tree": "{} is not one tree in balanced brackets.",
    "entry": "{} is not an id:value pair.",
    "mark": "{} stands among the vectors, where only |BV| and |EV| can.",
}


def recognise(sample: Sample) -> str | None:
    mark = r"[^#]*?((^|\s)\|BT\|\s*[(|]|\s\|[BE]V\|(\s|$))"
    return "forests" if any("|" in x and re.match(mark, x) for x in sample.data) else None


def holds_forests(source: Source, eager: bool = False) -> bool:
    return bool(recognise(Sample(source, eager)))


def read_batches(source: Source, chunks: Iterable[Chunk] | None = None) -> Iterator[Lines]:
    chunks = source.chunks() if chunks is None else chunks
    return filter(len, map(partial(read_chunk, source), chunks))


def read_all(source: Source) -> Lines:
    if not (batches := list(read_batches(source))):
        raise source.error(None, "the file has no examples.")
    return Lines.join(batches)


def read_chunk(source: Source, chunk: Chunk) -> Lines:
    try:
        found = _scan(chunk.text)[0]
    except ScanError as error:
        raise source.error(chunk.first_line + error.line, *_explain(error)) from None
    lines = svmlight.read_chunk(source, Chunk(found.heads, chunk.first_line))
    return replace(lines, vectors=Items.holding(found.texts))


def parse(texts: Sequence[str], marks_leaves: bool = False) -> tuple[Forests, Vectors]:
    """Return the trees and all the vectors of some inputs. A bare tree needs no |BT|."""
    if not set(map(type, texts)) <= {str} and not all(isinstance(x, str) for x in texts):
        raise InputError('under a tree kernel an input is text, such as "(NP (D a)(N dog))".')
    lines = [f"|BT| {text} |ET|" if text.lstrip()[:1] == "(" else text for text in texts]
    joined = "".join(["0 " + line.replace("\n", " ").replace("\r", " ") + "\n" for line in lines])
    try:
        return _scan(joined.encode(errors="replace"), marks_leaves)
    except ScanError as error:
        raise InputError(f"in input {error.line + 1:,}, {_explain(error)[0]}") from None


def _scan(text: bytes, marks_leaves: bool = False) -> tuple[Forests, Vectors]:
    found = Forests(text, marks_leaves)
    try:
        return found, Vectors.of(scan_svmlight(found.vectors, 0))
    except ScanError as error:
        raise ScanError(error.kind, int(found.vector_lines[error.line]), error.detail) from None


def _explain(error: ScanError) -> tuple[str, str]:
    if error.kind in FAULTS:
        return FAULTS[error.kind].format(quote(error.detail)), LINE_FORM
    return explain(error)
