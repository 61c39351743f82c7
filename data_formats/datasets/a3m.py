"""A3M, as HH-suite and MMseqs write it: a query and its matches, in FASTA records.

Upper case and - are the alignment's columns. Lower case is inserted between them, with no gaps
in the other rows to make room for it.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator

from svmstruct_py.data_formats.datasets import fasta
from svmstruct_py.data_formats.datasets.alignments import Pair, Record
from svmstruct_py.data_formats.datasets.sample import SAMPLE_LINES, SAMPLE_WIDTH, Sample
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source

# Records of secondary structure, accessibility and the consensus, which are no sequences.
ANNOTATION = re.compile(r"(ss|sa|aa)_(pred|conf|dssp)\b|\S*_consensus\b")
COLUMN = re.compile(r"([^a-z])")


def recognise(sample: Sample) -> str | None:
    """All rows have as many columns, and yet two that FASTA would pair differ in length.

    If nothing is inserted, the file is valid FASTA too, and only its name tells.
    """
    if not sample.data[0].startswith(">"):
        return None
    first_file = "\n".join(sample.lines).strip().partition("\n\n")[0]
    records = re.split(r"(?m)^\s*>.*\n?", first_file)[1:]
    rows = ["".join(record.split()) for record in records]
    is_cut = max(map(len, sample.data)) >= SAMPLE_WIDTH
    rows = [] if is_cut else rows[: len(rows) - (len(sample.data) == SAMPLE_LINES)]
    widths = {len(re.sub("[a-z.]", "", row)) for row in rows}
    if ANNOTATION.match(sample.data[0][1:]) or "#A3M#" in sample.comments:
        return "a3m"
    if len(widths) > 1 or widths == {0}:
        return None
    has_inserts = any(len(a) != len(b) for a, b in zip(rows[::2], rows[1::2], strict=False))
    is_named = re.search(r"(?i)\.a[23]m(\.\w+)?$", sample.source.path)
    return "a3m" if is_named or (has_inserts and rows[0].isupper()) else None


def example_starts() -> boundaries.Finder:
    return boundaries.headings(None)


def read_batches(source: Source) -> Iterator[list[Pair]]:
    """Set the first sequence of each file against each other one."""
    query, query_file = Record("", ""), -1
    for records in fasta.read_records(source):
        pairs = []
        for record in (each for each in records if not ANNOTATION.match(each.title)):
            if (file := bisect_right(source._file_starts, record.line or 0)) == query_file:
                pairs.append(_aligned(source, query, record))
            else:
                query, query_file = record, file
        yield pairs


def _aligned(source: Source, query: Record, match: Record) -> Pair:
    """Give each insert columns of its own."""
    first, second = (COLUMN.split(each.row.replace(".", "")) for each in (query, match))
    if len(first) != len(second):
        raise source.error(
            match.line,
            f"the row {quote(match.title)} has {counted(len(second) // 2, 'column')}, "
            f"but the first, {quote(query.title)}, has {len(first) // 2:,}.",
            "In A3M, upper case and - count as columns, and lower case is inserted between them.",
        )
    inserts = list(zip(first[::2], second[::2], strict=True))
    first[::2] = [a + "-" * len(b) for a, b in inserts]
    second[::2] = ["-" * len(a) + b for a, b in inserts]
    return query._replace(row="".join(first).upper()), match._replace(row="".join(second).upper())
