"""The labels in a table's columns, as classes, sets or numbers."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from svmstruct_py.core.labels import labels_in_memory
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.data_formats.datasets.cells import MISSING, is_empty, loosely
from svmstruct_py.data_formats.datasets.table import CATEGORY, Column, Table
from svmstruct_py.data_formats.errors import Message, counted, quote
from svmstruct_py.data_formats.records import Coded

log = logging.getLogger(__name__)

ON, OFF = {"1", "true", "yes", "y", "t", "x"}, {"0", "-1", "false", "no", "n", "f"}
SEPARATOR = re.compile(r"[,;|]")
LARGEST = 1e100
OTHER_COLUMN = Message("If the labels are in another column, give {label_column}.")


def has_answer(table: Table, labels: Sequence[str], are_sets: bool) -> Mask:
    """An empty list is a set, and so is a blank where other rows only have marks."""
    known = np.ones(len(table), bool)
    for name in labels:
        values = table[name].values()
        may_be_blank = are_sets and not table[name].declared and OFF.isdisjoint(_folded(values))
        if MISSING in values.names and not may_be_blank:
            known &= values.codes != values.names.index(MISSING)
    if not known.any():
        raise table.error(0, f"{table.title(labels[0])} has no labels.", OTHER_COLUMN)
    if len(rows := np.flatnonzero(~known)):
        left_out = (
            f"the row has no label, and is left out ({counted(len(rows), 'such row')} in all)."
        )
        log.warning("%s", table.error(rows[0], left_out))
    return known


def classes(table: Table, name: str) -> Coded:
    column = table[name]
    values, numbers = column.values(), column.numbers
    are_two = len(values.names) == 2 < len(table)
    if column.declared != CATEGORY and not are_two and np.isfinite(numbers).all():
        for row in np.flatnonzero(numbers % 1)[:1]:
            shown = quote(str(values.names[values.codes[row]]))
            hint = Message("For real numbers, give {problem:regression}. {}", OTHER_COLUMN)
            raise table.error(
                row, f"the label {shown} in {table.title(name)} is not a class.", hint
            )
    names = labels_in_memory(str(x) if isinstance(x, float) else x for x in values.names)
    return Coded(names.codes[values.codes], names.names)


def targets(table: Table, name: str) -> Floats:
    table.numbers(table[name], LARGEST, OTHER_COLUMN)
    for row in np.flatnonzero(np.isnan(numbers := table[name].numbers))[:1]:
        raise table.error(row, f"{table.title(name)} has no number.")
    return numbers


def sets(table: Table, columns: Sequence[str], labels: Sequence[str] = ()) -> Coded:
    """Read one column of lists, or a column of marks for each of `labels`, by default its name."""
    if len(columns) == 1 and not is_indicator(table[columns[0]]):
        values = table[columns[0]].values()
        lists = Coded.of(map(listed, values.names))
        return Coded(lists.codes[values.codes], lists.names)
    rows: list[list[str]] = [[] for _ in range(len(table))]
    for name, label in zip(columns, labels or columns, strict=True):
        values = table[name].values()
        marks = _folded(values)
        for code in (code for code, mark in enumerate(marks) if mark not in {*ON, *OFF, MISSING}):
            fault = f"{quote(str(values.names[code]))} in {table.title(name)} is neither 0 nor 1."
            raise table.error(int(np.argmax(values.codes == code)), fault, OTHER_COLUMN)
        for row in np.flatnonzero(np.isin(marks, list(ON))[values.codes]).tolist():
            rows[row].append(label)
    return Coded.of(map(tuple, rows))


def listed(value: object) -> tuple[object, ...]:
    """Read a,b or a|b, or a list as Python prints it."""
    if isinstance(value, tuple):
        return tuple(dict.fromkeys(value))
    parts = (part.strip(" '\"") for part in SEPARATOR.split(str(value).strip("[]{}")))
    return tuple(dict.fromkeys(part for part in parts if not is_empty(part)))


def is_indicator(column: Column) -> bool:
    return set(_folded(column.values())) <= {*ON, *OFF, MISSING}


def _folded(values: Coded) -> list[str]:
    return [loosely(str(name)) for name in values.names]
