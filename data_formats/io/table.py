"""Tables for a terminal."""

import unicodedata
from collections.abc import Iterable, Sequence

from svmstruct_py.data_formats.io.tsv import printable


def table_lines(rows: Iterable[Sequence[str]], alignments: str, indent: str = "") -> list[str]:
    """`alignments` has "<" or ">" for each column. Control characters are spelled out."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]

    def padded(text: str, width: int, alignment: str) -> str:
        return f"{text:{alignment}{width + len(text) - width_of(text) or ''}}"

    return [(indent + "  ".join(map(padded, row, widths, alignments))).rstrip() for row in cells]


def width_of(text: str) -> int:
    """Count a terminal's cells."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.category(c) in ("Mn", "Me") for c in text)
