"""Stockholm alignments, as Pfam, Rfam and HMMER have them."""

import re
from collections.abc import Iterator

from svmstruct_py.data_formats.datasets.alignments import Lines, Pair, read_with_biopython
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source

HEADING = re.compile(r"\s*#\s*STOCKHOLM\s+1\.")


def recognise(sample: Sample) -> str | None:
    return "stockholm" if any(map(HEADING.match, sample.comments)) else None


def example_starts() -> boundaries.Finder:
    return boundaries.headings(HEADING)


def read_batches(source: Source) -> Iterator[list[Pair]]:
    return read_with_biopython(source, "Stockholm", HEADING, _tidy)


def _tidy(lines: Lines) -> Lines:
    rows = [(number, " ".join(line.split())) for number, line in lines]
    return [(lines[0][0], "# STOCKHOLM 1.0"), *(each for each in rows if each[1][:1] not in "#")]
