"""How a text parts its cells, as its first lines show."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from svmstruct_py.data_formats.datasets.cells import is_number

# In the order that settles a tie. The last stands for any white space.
DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "": "white space"}
WORD = re.compile(r"[^ \t\v\f\n]+")


class Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


class Dialect(NamedTuple):
    """Unless it is `strict`, a quote may be left open or closed early, within one line."""

    delimiter: str
    quote: str | None = '"'
    strict: bool = True
    escape: str | None = None

    def records(self, lines: Iterable[str], first_line: int = 1) -> Iterator[Record]:
        """The lines keep their ends. Raises csv.Error."""
        if not self.delimiter:
            return (Record(at, at, WORD.findall(line)) for at, line in enumerate(lines, first_line))
        return self._quoted(lines, first_line)

    def _quoted(self, lines: Iterable[str], first_line: int) -> Iterator[Record]:
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=self.strict,
        )
        start = first_line
        for cells in reader:
            end = first_line + reader.line_num
            if not self.strict and (end > start + 1 or (cells and "\n" in cells[-1])):
                raise csv.Error("unexpected end of data")
            yield Record(start, end - 1, cells)
            start = end


class Reading(NamedTuple):
    """The records that have any text, and how many lines are in those of the usual `width`."""

    dialect: Dialect
    records: list[Record]
    width: int
    n_lines: int

    @classmethod
    def of(cls, dialect: Dialect, lines: Sequence[str], first_line: int) -> "Reading":
        records, widths = list[Record](), Counter[int]()
        with suppress(csv.Error):
            for record in dialect.records(lines, first_line):
                if "".join(record.cells).strip():
                    records.append(record)
                    is_comment = record.cells[0].startswith("#")
                    n_lines = record.last_line + 1 - record.first_line
                    widths[len(record.cells)] += 0 if is_comment else n_lines
        width = max(widths, key=lambda each: (each > 1, widths[each], each), default=1)
        return cls(dialect, records, width, widths[width] * (width > 1))

    @property
    def tidiness(self) -> float:
        """Return the share of cells that hold no other dialect's marks."""
        cells = [cell.strip() for record in self.records[:20] for cell in record.cells[:50]]
        is_tidy = (not re.search(r"[\s;,|]", cell) or is_number(cell) for cell in cells)
        return sum(is_tidy) / max(len(cells), 1)


def best_reading(lines: Sequence[str], first_line: int, delimiters: Iterable[str]) -> Reading:
    """Choose the dialect that gives most lines one width."""
    text, wanted = "".join(lines), list(delimiters)
    found = [each for each in wanted if each in text] or wanted[:1]
    readings = [
        max(
            (Reading.of(dialect, lines, first_line) for dialect in _dialects(each, text)),
            key=lambda reading: reading.n_lines,
        )
        for each in found
    ]
    most = max(reading.n_lines for reading in readings)
    best = [reading for reading in readings if reading.n_lines == most]
    if len(best) == 1 or best[0].dialect.delimiter == "\t":
        return best[0]
    return max(best, key=lambda reading: reading.tidiness)


def _dialects(delimiter: str, text: str) -> Iterator[Dialect]:
    mark = re.escape(delimiter)
    if not delimiter or '"' not in text:
        has_single = delimiter and re.search(rf"(?m)(^|{mark}) ?'[^'\n]*'({mark}|$)", text)
        yield from [Dialect(delimiter, "'")] * bool(has_single)
        yield Dialect(delimiter)
        return
    yield Dialect(delimiter)
    yield from [Dialect(delimiter, escape="\\")] * ('\\"' in text)
    # Tabs are often written with no quoting at all.
    yield Dialect(delimiter, None) if delimiter == "\t" else Dialect(delimiter, strict=False)
