"""Rows in named columns, whatever format they came in."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import isnan
from typing import NamedTuple

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.datasets import cells
from svmstruct_py.data_formats.errors import InputError, Message, counted, quote, quote_some
from svmstruct_py.data_formats.io.source import Chunk, Source
from svmstruct_py.data_formats.records import Coded, offsets_of

MOST_COLUMNS = 100_000
NUMBER, CATEGORY = "number", "category"
ALL_LINES = range(1, 1 << 62)


class Expected(NamedTuple):
    """What is known of a table before it is read: by an option, a model, or another file.

    `names` are those that a header would have. If `spaced`, white space parts the columns.
    If `eager`, no more of a pipe is awaited than has arrived. `marks` has a comma if that is
    the decimal mark, and a point too if that groups thousands. They settle what 1,234 and 1.234
    are, where no other number does.
    """

    header: bool | None = None
    names: Sequence[str] = ()
    spaced: bool = False
    eager: bool = False
    marks: str = ""


@dataclass(eq=False, repr=False)
class Column:
    """A file's cells are one string, parted by NUL, which takes no more memory than the file.

    `declared` is NUMBER or CATEGORY if the format says so. A sparse column has cells only for
    its `rows`, and the rest of its `length` are 0.
    """

    name: str
    content: str | Floats | Coded
    length: int
    declared: str | None = None
    decimal: str = "."
    rows: Indices | None = None

    @cached_property
    def given_numbers(self) -> Floats:
        """NaN stands for an empty cell, and infinity for one that holds no number."""
        if isinstance(self.content, np.ndarray):
            return self.content
        if isinstance(self.content, Coded):
            packed = "\0".join(str(name).replace("\0", " ") for name in self.content.names)
            return np.asarray(cells.numbers(packed, self.decimal)[self.content.codes])
        return cells.numbers(self.content, self.decimal)[: self._n_given]

    @property
    def numbers(self) -> Floats:
        if self.rows is None:
            return self.given_numbers
        numbers = np.zeros(self.length)
        numbers[self.rows] = self.given_numbers
        return numbers

    def values(self) -> Coded:
        """Return the cells as they were written or given, with MISSING for the empty ones."""
        if isinstance(self.content, Coded):
            coded = self.content
        elif isinstance(self.content, str) and self.rows is None:
            coded = Coded.of(self.content.split("\0"))
        else:
            coded = Coded.of(None if isnan(each) else each for each in self.numbers.tolist())
        plain = Coded.of(map(_plain, coded.names))
        return Coded(plain.codes[coded.codes], plain.names)

    def keeping(self, kept: Mask) -> "Column":
        own, content = kept if self.rows is None else kept[self.rows], self.content
        if isinstance(content, str):
            content = "\0".join(compress(content.split("\0"), own))
        elif isinstance(content, Coded):
            content = Coded(content.codes[own], content.names).compacted()
        else:
            content = content[own]
        rows = None if self.rows is None else np.cumsum(kept)[self.rows[own]] - 1
        return replace(self, content=content, length=int(kept.sum()), rows=rows)

    @classmethod
    def join(cls, pieces: Sequence["Column"]) -> "Column":
        """Only the columns of files come in pieces."""
        starts, rows = offsets_of([piece.length for piece in pieces]), None
        if any(piece.rows is not None for piece in pieces):
            own = (np.arange(each.length) if each.rows is None else each.rows for each in pieces)
            rows = np.concatenate([each + at for each, at in zip(own, starts, strict=False)])
        content = "\0".join(str(piece.content) for piece in pieces if piece._n_given)
        return replace(pieces[0], content=content, length=int(starts[-1]), rows=rows)

    @property
    def _n_given(self) -> int:
        return self.length if self.rows is None else len(self.rows)


@dataclass(eq=False, repr=False)
class Table:
    """`lines` has each row's place in `source`, which is None for a table in memory.

    Unless it is `named`, the columns' names are their numbers, from 0. `labels` are the columns
    that the format itself calls so. `form` says how it was read. A table in white-space columns
    has no `delimiter`, and a batch of it keeps its `text`.
    """

    columns: list[Column]
    lines: Indices
    source: Source | None
    form: str = ""
    named: bool = True
    delimiter: str = ","
    labels: Sequence[str] = ()
    costs: Floats | None = None
    text: Chunk | None = None

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    def find(self, name: str) -> Column | None:
        """Another program may have changed the case, or spaces into points."""
        return self._by_name.get(name) or self._by_key.get(cells.name_key(name).replace(" ", ""))

    def title(self, name: str) -> str:
        return f"column {quote(name) if self.named else name}"

    def error(
        self, row: int | None, message: str | Message, hint: str | Message = ""
    ) -> InputError:
        if self.source is not None:
            return self.source.error(None if row is None else self.lines[row], message, hint)
        return InputError(
            message if row is None else f"row {self.lines[row]}: {message}", hint=hint
        )

    def numbers(self, column: Column, largest: float, hint: str | Message = "") -> Floats:
        """Return a column's given numbers, and refuse a cell that holds anything else."""
        numbers = column.given_numbers
        for at in np.flatnonzero(np.abs(numbers) > largest)[:1]:
            row, values = at if column.rows is None else column.rows[at], column.values()
            shown = quote(str(values.names[values.codes[row]]))
            fault = "is not a number" if np.isinf(numbers[at]) else f"is above {largest:.2g}"
            raise self.error(row, f"{shown} in {self.title(column.name)} {fault}.", hint)
        return numbers

    def keeping(self, kept: Mask) -> "Table":
        if kept.all():
            return self
        columns = [column.keeping(kept) for column in self.columns]
        costs = None if self.costs is None else self.costs[kept]
        return replace(self, columns=columns, lines=self.lines[kept], costs=costs)

    @classmethod
    def join(cls, pieces: Sequence["Table"]) -> "Table":
        """Later pieces may have the columns of the first in another order, or without names."""
        first, *others = pieces
        if not others:
            return first
        aligned = zip(first.columns, *(each._like(first) for each in others), strict=True)
        lines = np.concatenate([each.lines for each in pieces])
        costs = [np.ones(len(each)) if each.costs is None else each.costs for each in pieces]
        columns = list(map(Column.join, aligned))
        return replace(first, columns=columns, lines=lines, costs=np.concatenate(costs), text=None)

    def _like(self, first: "Table") -> list[Column]:
        if len(self.columns) != len(first.columns):
            found = counted(len(self.columns), "column")
            raise self.error(0, f"the file has {found}, but the first has {len(first.columns):,}.")
        if not (self.named and first.named):
            return self.columns
        if lacking := [name for name in first.names if not self.find(name)]:
            raise self.error(0, f"the file lacks columns of the first: {quote_some(lacking)}.")
        return [column for name in first.names if (column := self.find(name))]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _by_key(self) -> dict[str, Column | None]:
        keys = [cells.name_key(name).replace(" ", "") for name in self.names]
        counts = Counter(keys)
        return {k: each for k, each in zip(keys, self.columns, strict=True) if counts[k] == 1}


def distinct_names(names: Iterable[str]) -> list[str]:
    """Name empty and repeated headings as pandas does."""
    found, counts = dict[str, None](), Counter[str]()
    for at, given in enumerate(names):
        name = base = " ".join(given.split()) or f"Unnamed: {at}"
        while name in found:
            counts[base] += 1
            name = f"{base}.{counts[base]}"
        found[name] = None
    return list(found)


def check_width(source: Source, line: int, n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        hint = "Write so many features as SVM-light lines."
        raise source.error(line, f"a table may have at most {MOST_COLUMNS:,} columns.", hint)


def _plain(value: object) -> object:
    if value is None or cells.is_empty(value):
        return cells.MISSING
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.strip() if isinstance(value, str) else value
