"""FASTA files in which each two records are a pair of sequences, aligned or not."""

import re
import unicodedata
from collections.abc import Iterator

from svmstruct_py.data_formats.datasets.alignments import Pair, Record
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source

BLANKS = " \t\v\f"
NO_BLANKS = str.maketrans("", "", BLANKS)
# Either would change the meaning of a line that it came to start.
RESERVED = re.compile("[>;]")


def recognise(sample: Sample) -> str | None:
    rest = [line for line in sample.data if not line.startswith(";")]
    has_title = len(rest) > 1 and rest[0].startswith(">")
    return "fasta" if has_title and sample.mostly(r"[>;]|\S+$|(\S{10} )+\S+$") else None


def example_starts() -> boundaries.Finder:
    return boundaries.record_pairs()


def read_batches(source: Source) -> Iterator[list[Pair]]:
    """Yield the pairs that end in each chunk. A record ends where the next one starts."""
    records: list[Record] = []
    for batch in read_records(source):
        records += batch
        yield list(zip(records[::2], records[1::2], strict=False))
        records = records[len(records) // 2 * 2 :]
    if records:
        raise source.error(
            records[0].line,
            f"the last record, {quote(records[0].title)}, has no partner.",
            "Each two records are one pair. Name a file that is one alignment .a2m or .a3m.",
        )


def format_pair(pair: Pair) -> str:
    return "".join(f">{record.title}\n{record.row}\n" for record in pair)


def read_records(source: Source) -> Iterator[list[Record]]:
    title, start = "", 0
    lines: list[str] = []

    def finished() -> list[Record]:
        row = unicodedata.normalize("NFC", "".join(lines).translate(NO_BLANKS))
        return [Record(title, row, start)] if start else []

    for chunk in source.chunks():
        batch = []
        for number, line in enumerate(chunk.text.decode().split("\n"), chunk.first_line):
            line = line.strip(BLANKS)
            if not line or line[0] == ";" or (line[0] == "#" and not start):
                continue
            if line[0] == ">":
                batch += finished()
                title, start, lines = line[1:], number, []
            elif not start:
                message = f"{quote(line)} comes before the first title."
                raise source.error(number, message, "A FASTA record starts with a line >name.")
            elif found := RESERVED.search(line):
                message = f"the sequence has {quote(line[found.start() :])} in it."
                hint = "A title (>) or a comment (;) must start a line of its own."
                raise source.error(number, message, hint)
            else:
                lines.append(line)
        yield batch
    yield finished()
