"""Tables in memory: data frames, and rows as tuples or dicts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.table import CATEGORY, NUMBER, Column, Table, distinct_names
from svmstruct_py.data_formats.errors import InputError, Message, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded


def recognise(sample: Sample) -> str | None:
    """No file is one."""
    return None


def is_frame(data: object) -> bool:
    """Those of pandas and Polars pass, without either being imported."""
    return hasattr(data, "columns") and hasattr(data, "to_numpy")


def has_text(row: object) -> bool:
    """Say whether an input has categories, or columns with names, and so is no vector."""
    is_array = isinstance(row, np.ndarray) and row.ndim == 1 and row.dtype.kind in "OU"
    if is_array or isinstance(row, tuple | list | Mapping):
        return any(isinstance(each, str) for each in cast(Any, row))
    return False


class Frame(Source):
    """A data frame in the place of a file. Its text serves only to tell it from other data."""

    def __init__(self, frame: Any) -> None:
        super().__init__(os.devnull)
        self.name, self._format, self.table = "the data frame", "frame", table_of_frame(frame)
        self._unread = self._read(self._spelled())

    def error(
        self, line: int | None, message: str | Message, hint: str | Message = ""
    ) -> InputError:
        return super().error(None, Message("row {}: {}", line, message) if line else message, hint)

    def _spelled(self) -> Iterator[bytes]:
        for column in self.table.columns:
            yield f"{[column.name, *column.values().tolist()]!a}\n".replace(", ", "\n").encode()


def table_of_frame(frame: Any) -> Table:
    is_polars = hasattr(frame, "get_columns")
    series = frame.get_columns() if is_polars else [each for _, each in frame.items()]
    names = distinct_names(map(str, frame.columns))
    columns = [_column(name, each) for name, each in zip(names, series, strict=True)]
    return Table(columns, np.arange(1, len(frame) + 1), None, "in a data frame")


def table_of_inputs(inputs: Any) -> Table | None:
    """Return None for vectors that have the features' ids."""
    if is_frame(inputs):
        return table_of_frame(inputs)
    if not len(inputs) or hasattr(inputs[0], "tocsr"):
        return None
    if not isinstance(inputs[0], Mapping):
        return table_of_rows(inputs)
    if not any(isinstance(key, str) for key in inputs[0]):
        return None
    if not all(isinstance(row, Mapping) for row in inputs):
        raise InputError("the first input is a dict of columns, but another is not.")
    names = list({name: None for row in inputs for name in row})
    columns = [Column(str(x), _coded([row.get(x) for row in inputs]), len(inputs)) for x in names]
    return Table(columns, np.arange(1, len(inputs) + 1), None)


def table_of_rows(rows: Sequence[Any]) -> Table:
    """Strings are categories, whatever they spell."""
    try:
        widths = {len(row) if not isinstance(row, str | bytes) else -1 for row in rows}
    except TypeError:
        widths = {-1}
    if len(widths) > 1 or -1 in widths:
        found = counted(max(widths), "value") if max(widths) > 0 else "values"
        raise InputError(f"each input must be a tuple of {found}, one for each column.")
    columns = []
    for at, values in enumerate(zip(*rows, strict=True)):
        coded = _coded(values)
        has_text = any(isinstance(name, str) for name in coded.names)
        columns.append(Column(str(at), coded, len(rows), CATEGORY if has_text else NUMBER))
    return Table(columns, np.arange(1, len(rows) + 1), None, named=False, delimiter="")


def _column(name: str, series: Any) -> Column:
    values = series.to_numpy()
    is_category = str(series.dtype).lower().startswith(("categor", "enum"))
    if values.dtype.kind == "c":
        raise InputError(f"the column {name!r} holds complex numbers.")
    if values.dtype.kind in "iuf" and not is_category:
        is_exact = values.dtype.kind == "f" or np.abs(values).max(initial=0) < 1 << 53
        if is_exact:
            return Column(name, values.astype(np.float64), len(values))
    cells = values.astype(str) if values.dtype.kind in "mM" else values
    return Column(name, _coded(cells.tolist()), len(values), CATEGORY if is_category else None)


def _coded(values: Sequence[Any]) -> Coded:
    """A list of labels becomes a tuple, and any kind of missing value None."""

    def plain(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, list | tuple | set | frozenset | np.ndarray):
            return tuple(map(plain, sorted(value, key=str)))
        if isinstance(value, str | int):
            return value
        if value is None or str(value) in ("nan", "<NA>", "NaT"):
            return None
        return value if isinstance(value, float) else str(value)

    return Coded.of(values if set(map(type, values)) == {str} else map(plain, values))
