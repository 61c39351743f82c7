"""Reading a table from a file of any format, a folder, a shard or a data frame."""

from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from svmstruct_py.data_formats.datasets import arff, delimited
from svmstruct_py.data_formats.datasets.frames import Frame
from svmstruct_py.data_formats.datasets.sniff import sniff
from svmstruct_py.data_formats.datasets.table import ALL_LINES, Expected, Table
from svmstruct_py.data_formats.io.shards import Joined
from svmstruct_py.data_formats.io.source import Source

# Each file of several has so many line numbers to itself.
LINES_A_FILE = 1 << 40

_previewed: WeakKeyDictionary[Source, Table] = WeakKeyDictionary()


def read_batches(source: Source, expected: Expected) -> Iterator[Table]:
    """Yield non-empty batches. A shard has the rows that start on its lines."""
    if isinstance(source, Frame):
        yield from [replace(source.table, source=source)] * bool(len(source.table))
    elif isinstance(source, Joined):
        source._file_starts = [1 + at * LINES_A_FILE for at in range(len(source.pieces))]
        for piece, start in zip(source.pieces, source._file_starts, strict=False):
            span = range(piece.skipped + 1, piece.end + 1 if piece.end else ALL_LINES.stop)
            for table in _of_file(piece.source(source._encoding), expected, span):
                shift = start - span.start
                text = table.text and table.text._replace(first_line=table.text.first_line + shift)
                yield replace(table, source=source, lines=table.lines + shift, text=text)
                if table.named and not expected.names:
                    expected = expected._replace(names=table.names)
    else:
        yield from _of_file(source, expected, ALL_LINES)


def read_all(source: Source, expected: Expected) -> Table:
    if source in _previewed:
        return replace(_previewed.pop(source), source=source)
    if not (batches := list(read_batches(source, expected))):
        raise source.error(None, "the file has no examples.")
    return Table.join(batches)


def preview_all(source: Source, expected: Expected) -> Table:
    """Read the file, and keep its rows for the `read_all` that follows."""
    _previewed[source] = replace(table := read_all(source, expected), source=None)
    return table


def is_previewed(source: Source) -> bool:
    return source in _previewed


def _of_file(source: Source, expected: Expected, span: range) -> Iterator[Table]:
    reader = arff if sniff(source, expected.eager) == "arff" else delimited
    batches: Iterator[Table] = reader.read_batches(source, expected, span)
    return batches
