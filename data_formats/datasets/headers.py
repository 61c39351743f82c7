"""Where a delimited table starts, and whether its first row names the columns."""

import re
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from svmstruct_py.data_formats.datasets.cells import NO_NUMBER, is_number, name_key
from svmstruct_py.data_formats.datasets.dialects import Reading, Record
from svmstruct_py.data_formats.datasets.table import Expected

LABEL_HEADING = re.compile(r"class|label|target", re.IGNORECASE)
# Words in white-space columns need this many rows to show that the first is unlike the rest.
FEW_ROWS = 10
MOST_CELLS = 20_000


class Start(NamedTuple):
    """`line` is the first that may hold a row. `header` is its record as it was written."""

    line: int
    width: int
    header: Record | None = None
    names: Sequence[str] = ()


def find_start(reading: Reading, expected: Expected) -> Start:
    """Titles and notes above the table are passed over, but nothing that may be a row."""
    records, width = reading.records, reading.width
    if expected.header is not False and (found := _with_names(records, expected.names)):
        return _below(found, max(width, len(found.cells)), records)
    usual = median(map(_n_filled, records))
    is_full = (
        len(each.cells) >= width > len(_trimmed(each.cells)) - 1
        and (width == 1 or _n_filled(each) > max(usual / 2, 1))
        and not (each.cells[0].startswith("#") and _is_followed_by_header(reading, at))
        for at, each in enumerate(records)
    )
    at = next((at for at, is_first in enumerate(is_full) if is_first), 0)
    rows = [each.cells for each in records[at:] if len(each.cells) >= width]
    above = [each for each in records[:at] if not each.cells[0].startswith("#")]
    # R leaves out the name of its row names, and some programs end each row with a delimiter.
    may_be_short = above and len(above[-1].cells) == width - 1 > 1
    if expected.header is not False and rows:
        is_spaced = not reading.dialect.delimiter
        is_plain = _is_header(rows[0], rows[1:], is_spaced)
        if may_be_short and not is_plain:
            short = _below(above[-1], width, records)
            if expected.header or _is_header(short.names, rows, is_spaced):
                return short
        if expected.header or is_plain:
            return _below(records[at], width, records)
    data = [each for each in above if _n_filled(each) > 1 or is_number("".join(each.cells))]
    return Start((data or records[at:])[0].first_line, width)


def _with_names(records: Sequence[Record], names: Sequence[str]) -> Record | None:
    """Names that are numbers might be a row's values too, so those must all be there."""
    keys = set(map(name_key, names))
    words = {key for key in keys if not is_number(key)}
    for record in records[:FEW_ROWS] if keys else ():
        own = set(map(name_key, record.cells))
        if keys <= own or (2 * len(words & own) >= len(words) > 0 and len(own & keys) > 1):
            return record
    return None


def _below(header: Record, width: int, records: Sequence[Record]) -> Start:
    names = [re.sub(r"^# +(?=\S)", "", header.cells[0]), *header.cells[1:width]]
    if len(names) < width:
        rows = (each.cells for each in records if each.first_line > header.last_line)
        is_padded = all(len(_trimmed(row)) <= len(names) for row in rows)
        names = [*names, *[""] * (width - len(names))] if is_padded else ["", *names]
    return Start(header.last_line + 1, len(names), header, names)


def _is_followed_by_header(reading: Reading, at: int) -> bool:
    rows = [each.cells for each in reading.records[at + 1 :] if len(each.cells) == reading.width]
    return bool(rows) and _is_header(rows[0], rows[1:], is_spaced=True)


def _is_header(top: Sequence[str], rows: Sequence[Sequence[str]], is_spaced: bool) -> bool:
    rows = rows[: max(MOST_CELLS // len(top), FEW_ROWS)]
    if rows.count(top) == 1:  # as where two files were joined
        rows = [row for row in rows if row != top]
    if not rows:
        return not is_spaced and not any(map(is_number, top))
    above_numbers, recurs, has_fractions = list[str](), list[bool](), False
    for heading, *column in zip(map(str.strip, top), *rows, strict=False):
        filled = [text for cell in column if (text := cell.strip()).lower() not in NO_NUMBER]
        if LABEL_HEADING.fullmatch(heading) and heading not in filled and len(set(filled)) > 1:
            return True
        if filled and sum(map(is_number, filled)) >= 0.8 * len(filled):
            above_numbers += [heading] * (heading.lower() not in NO_NUMBER)
            has_fractions |= not any(text.lstrip("-").isdigit() for text in filled)
        elif heading in filled or 0 < 2 * len(set(filled)) <= len(filled):
            recurs.append(heading in filled)
    if not above_numbers:
        has_evidence = not is_spaced or (len(recurs) > 1 and len(rows) >= FEW_ROWS)
        return has_evidence and 4 * sum(recurs) <= len(recurs)
    numbered = [text for text in above_numbers if is_number(text)]
    # pandas numbers the columns that have no names.
    is_count = numbered == list(map(str, range(len(numbered))))
    if is_count and len(numbered) > (1 if has_fractions else 5):
        return True
    n_words = len(above_numbers) - len(numbered)
    if n_words != 1 or (is_spaced and len(rows) < 3):
        return n_words > 1
    return len(numbered) < 2 or recurs == [False]


def _n_filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record.cells)


def _trimmed(cells: Sequence[str]) -> Sequence[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)]
