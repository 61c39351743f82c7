"""Clustal's alignments, which MUSCLE, T-Coffee, MAFFT and others write too."""

import re
from collections.abc import Iterator

from svmstruct_py.data_formats.datasets.alignments import Lines, Pair, read_with_biopython
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source

HEADING = re.compile(
    r"\s*(CLUSTAL\s*$|CLUSTAL\b.*(?i:alignment|format|\d\.\d)"
    r"|\w+ .*(multiple sequence alignment\s*$|alignment in ClustalW))"
)


def recognise(sample: Sample) -> str | None:
    has_rows = sample.mostly(r"\S+\s+[-.*A-Za-z]+(\s+\d+)?$|[*:.\s]+$") or len(sample.data) < 4
    return "clustal" if has_rows and HEADING.match(sample.data[0]) else None


def example_starts() -> boundaries.Finder:
    return boundaries.headings(HEADING)


def read_batches(source: Source) -> Iterator[list[Pair]]:
    return read_with_biopython(source, "Clustal", HEADING, _tidy)


def _tidy(lines: Lines) -> Lines:
    """Line the rows up, without their counts of letters. A block's last line marks its matches."""
    rows = [(number, line.split() if line.strip(" \t*:.") else []) for number, line in lines[1:]]
    width = max((len(fields[0]) for _, fields in rows if fields), default=0)
    tidied = [(lines[0][0], "CLUSTAL")]
    for number, fields in rows:
        name, *rest = (fields[:2] if fields[2:] and fields[-1].isdigit() else fields) or [""]
        tidied.append((number, " ".join([name.ljust(width), *rest]).strip()))
    return [*tidied, (lines[-1][0], "")]
