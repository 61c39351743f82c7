"""What the formats of alignments share: their rows, and the pairs that are taken from many rows.

Each has `read_batches(source)`, which yields lists of pairs, and `example_starts()`.
"""

import io
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io.source import Source

log = logging.getLogger(__name__)

GAPS = "-."
MAX_ALIGNMENT = 256 << 20


class Record(NamedTuple):
    """`row` has the letters and the gaps as they were written, and `line` is the title's."""

    title: str
    row: str
    line: int | None = None


Pair = tuple[Record, Record]
Lines = list[tuple[int, str]]


def read_with_biopython(
    source: Source, name: str, heading: re.Pattern[str], tidy: Callable[[Lines], Lines]
) -> Iterator[list[Pair]]:
    """Set the first row of each alignment against each other one.

    An alignment starts at a `heading`. `tidy` gives its lines as Biopython wants them for the
    format `name`, without the annotations, about which it is strict.
    """
    try:
        from Bio import AlignIO
    except ImportError:
        message = f"reading {name} needs Biopython: pip install 'svmstruct-py[bio]'"
        raise source.error(None, message) from None

    for lines in _alignments(source, heading):
        tidied = tidy(lines)
        handle = io.StringIO("".join(f"{line}\n" for _, line in tidied))
        try:
            records = AlignIO.read(handle, name.lower())
        except (ValueError, AssertionError, IndexError, KeyError) as error:
            line = tidied[max(handle.getvalue().count("\n", 0, handle.tell()) - 1, 0)][0]
            cause = str(error).partition("\n")[0].rstrip(":.") or "the rows do not line up"
            message = f"this is not valid {name}: {cause}."
            raise source.error(line, message, _odd_row(tidied)) from None
        starts = {line.split()[0]: number for number, line in reversed(tidied) if line.strip()}
        first, *others = [Record(each.id, str(each.seq), starts.get(each.id)) for each in records]
        if not others:
            log.warning("%s", source.error(lines[0][0], "an alignment of one row has no pair."))
        yield [(first, other) for other in others]


def _alignments(source: Source, heading: re.Pattern[str]) -> Iterator[Lines]:
    lines: Lines = []
    size = 0
    for number, line in source.lines():
        if heading.match(line) and lines:
            yield lines
            lines, size = [], 0
        if lines or (line.strip() and (heading.match(line) or not line.startswith("#"))):
            lines.append((number, line))
            if (size := size + len(line)) > MAX_ALIGNMENT:
                raise source.error(lines[0][0], "the alignment is beyond the limit of 256 MiB.")
    yield from [lines] * bool(lines)


def _odd_row(lines: Sequence[tuple[int, str]]) -> str:
    """Name a row whose length is not the first's, since Biopython does not."""
    lengths: dict[str, int] = {}
    for fields in (line.split() for _, line in lines[1:]):
        if len(fields) == 2:
            lengths[fields[0]] = lengths.get(fields[0], 0) + len(fields[1])
    usual = next(iter(lengths.values()), 0)
    odd = [(name, length) for name, length in lengths.items() if length != usual]
    return f"The row {quote(odd[0][0])} has {odd[0][1]:,} columns, not {usual:,}." if odd else ""
