"""CSV and its like: cells parted by commas, semicolons, tabs, bars or white space."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from svmstruct_py.data_formats.datasets.cells import decimal_mark
from svmstruct_py.data_formats.datasets.dialects import DELIMITERS, Reading, Record, best_reading
from svmstruct_py.data_formats.datasets.headers import Start, find_start
from svmstruct_py.data_formats.datasets.sample import SAMPLE_LINES, Sample
from svmstruct_py.data_formats.datasets.svmlight import has_features
from svmstruct_py.data_formats.datasets.table import (
    MOST_COLUMNS,
    Column,
    Expected,
    Table,
    check_width,
    distinct_names,
)
from svmstruct_py.data_formats.errors import InputError, counted
from svmstruct_py.data_formats.io.source import Chunk, Source

# Excel's first line.
SEPARATOR = re.compile(r'"?sep=([\t;,|])"?[\t;,]*\n', re.IGNORECASE)
SAMPLE_CHARACTERS = 1 << 20
DOCUMENT_MARK = "-DOCSTART-"


class Head(NamedTuple):
    """What the first lines show."""

    reading: Reading
    start: Start

    @property
    def rows(self) -> list[list[str]]:
        return [each.cells for each in self.reading.records if each.first_line >= self.start.line]

    def form(self) -> str:
        header, first = self.start.header, self.reading.records[0].first_line
        parts = [f"parted by {DELIMITERS[self.reading.dialect.delimiter]}"]
        parts += [f"named in line {header.first_line}" if header else "with no header"]
        top = header.first_line if header else self.start.line
        return ", ".join(parts + [f"below a title from line {first}"] * (first < top))


def recognise(sample: Sample) -> str | None:
    """Tabs and white space alone may as well part the columns of tokens."""
    first = sample.data[0]
    if has_features(sample):
        # A time of day can pass for id:value.
        has_header = ":" not in first and re.search(r"[^\d\s][\t,;]", first)
        if not sample.mostly(r".*\s\d\d?:\d\d(:\d\d)?\b") or not (
            has_header or sample.mostly(r".*[,;].*:\d\d:\d\d|.*:\d\d:\d\d.*[,;]")
        ):
            return None
    elif not (re.search("[,;]", first) or sample.mostly(r".*[,;]")) or sample.mostly(r"[({[]"):
        return None
    lines = _first_lines(sample.source, sample.eager)
    if SEPARATOR.fullmatch(lines[0]):
        return "csv"
    reading = best_reading(lines, 1, DELIMITERS)
    is_marked = reading.dialect.delimiter in (",", ";") or has_features(sample)
    n_parted = sum(len(record.cells) > 1 for record in reading.records)
    return "csv" if is_marked and 2 * n_parted > len(reading.records) else None


def read_head(source: Source, expected: Expected) -> Head | None:
    """Leave the file unread. Return None if it has no text."""
    lines, first_line = _first_lines(source, expected.eager), 1
    delimiters = [""] if expected.spaced else [",", *DELIMITERS]
    if lines and (told := SEPARATOR.fullmatch(lines[0])):
        lines, first_line, delimiters = lines[1:], 2, [told[1]]
    for at, line in enumerate(lines, first_line):
        if len(line) > MOST_COLUMNS:
            check_width(source, at, 1 + max(map(line.count, "\t;,|")))
    reading = best_reading(lines, first_line, delimiters[len(delimiters) > 1 :])
    if reading.width == 1 and not expected.spaced:
        reading = best_reading(lines, first_line, delimiters[:1])
    if not reading.records:
        filled = (at for at, line in enumerate(lines, first_line) if '"' in line or line[99:])
        if line_number := next(filled, 0):
            raise _bad_quotes(source, line_number)
        return None
    check_width(source, reading.records[0].first_line, reading.width)
    start = find_start(reading, expected)
    if reading.dialect.delimiter == "\t" and not start.header:
        spaced = best_reading(lines, first_line, [""])
        if (spaced.n_lines, spaced.width >= reading.width) == (reading.n_lines, True) and (
            spaced.width == reading.width or all(" " in line for line in lines if line.strip())
        ):
            return Head(spaced, find_start(spaced, expected))
    return Head(reading, start)


def read_batches(source: Source, expected: Expected, span: range) -> Iterator[Table]:
    """Yield the rows that start on the lines of `span`, as soon as they have arrived."""
    if (head := read_head(source, expected)) is None:
        return
    (dialect, *_), start = head
    cells = [cell for row in head.rows for cell in row[:100]]
    decimal = decimal_mark(cells, dialect.delimiter, expected.marks)
    names = distinct_names(start.names) or list(map(str, range(start.width)))
    empty = Table([], np.zeros(0, np.int64), source, head.form(), bool(start.header))
    for chunk, records in _records(source, head, span):
        columns = zip(*(record.cells for record in records), strict=False)
        yield replace(
            empty,
            columns=[
                Column(name, "\0".join(column), len(records), decimal=decimal)
                for name, column in zip(names, columns, strict=False)
            ],
            lines=np.array([record.first_line for record in records]),
            delimiter=dialect.delimiter,
            text=None if dialect.delimiter else chunk,
        )


def _records(source: Source, head: Head, span: range) -> Iterator[tuple[Chunk, list[Record]]]:
    """Yield the rows whenever a record and a chunk end together."""
    (first, width, header, _), chunk, last_line = head.start, Chunk(b"", 1), 0
    repeated = header.cells if header else None

    def lines() -> Iterator[str]:
        nonlocal chunk, last_line
        for chunk in source.chunks():
            own = _lines(chunk)
            last_line = chunk.first_line + len(own) - 1
            yield from own[max(first - chunk.first_line, 0) :]

    rows, next_line = list[Record](), first
    try:
        for record in head.reading.dialect.records(lines(), first):
            cells, next_line = record.cells, record.last_line + 1
            if record.first_line >= span.stop:
                break
            is_plain = len(cells) == width and cells[0].strip() not in ("", DOCUMENT_MARK)
            is_row = cells != repeated and (is_plain or _is_row(source, record, width))
            if is_row and record.first_line >= span.start:
                rows.append(record)
            if rows and record.last_line == last_line:
                yield chunk, rows
                rows = []
    except csv.Error:
        raise _bad_quotes(source, next_line) from None
    if rows:
        yield chunk, rows


def _is_row(source: Source, record: Record, width: int) -> bool:
    """Pass over empty rows and comments, and refuse a row of another width."""
    cells = record.cells
    if not "".join(cells).strip() or cells[0].startswith(("#", DOCUMENT_MARK)):
        return False
    if len(cells) < width or "".join(cells[width:]).strip():
        raise source.error(
            record.first_line,
            f"the line has {counted(len(cells), 'column')}, but the table has {width:,}.",
            "Give every row the same columns, and put a cell that holds the delimiter in quotes.",
        )
    return True


def _bad_quotes(source: Source, line: int) -> InputError:
    limit = f"{csv.field_size_limit():,} characters"
    return source.error(
        line,
        f"a quote is not closed at the end of its cell, or a cell has over {limit}.",
        'Within quotes, write a quote twice: "a 5"" nail".',
    )


def _lines(chunk: Chunk) -> list[str]:
    return [f"{line}\n" for line in chunk.text.decode().split("\n")[:-1]]


def _first_lines(source: Source, eager: bool) -> Sequence[str]:
    lines, size = list[str](), 0
    for chunk in source.preview():
        matches = re.finditer(rb"[^\n]*\n", chunk.text)
        lines += [each[0].decode() for each in islice(matches, 2 * SAMPLE_LINES - len(lines))]
        size += len(chunk.text)
        is_enough = size > SAMPLE_CHARACTERS and len(lines) > 2
        if len(lines) == 2 * SAMPLE_LINES or is_enough or (eager and "".join(lines).strip()):
            break
    return lines
