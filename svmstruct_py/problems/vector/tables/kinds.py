"""What a column holds: numbers, categories, or ids, which must not become features."""

import re

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.cells import MISSING, name_key
from svmstruct_py.data_formats.datasets.table import CATEGORY, NUMBER, Column, Table

# Ids and free text; whole numbers that only their values show to be ids; a column with no cell.
ID, ROW_NUMBER, EMPTY = "id", "row number", "empty"

ID_NAME = re.compile(r"(.* )?(id|uuid|guid)|id .*")
SERIAL_NAME = re.compile(
    r"unnamed \d+|#|.*id|(.* )?(no|nr|num|number|code|key)|index|idx|row.*|serial.*|obs|instance"
)
TIME_NAME = re.compile(r"(.* )?(age|year|month|week|day|hour|time)s?( .*)?")
# Fewer rows may all differ by chance.
FEW_ROWS, MANY_ROWS = 10, 50
NEARLY_ALL = 0.9
# Whole numbers of this size that start the rows of a table with no header are ids.
LONG_ID = 100_000
# A column with more distinct numbers is a quantity, even if a few cells are words.
FEW_VALUES, FEW_WORDS = 10, 0.05


def kind_of(table: Table, column: Column) -> str:
    if column.rows is not None:
        return NUMBER
    key, kind = name_key(column.name) if table.named else "", plain_kind(column)
    if kind == EMPTY:
        return kind
    if kind == NUMBER:
        numbers = column.numbers[np.isfinite(column.numbers)]
        if (numbers % 1).any():
            return NUMBER
        n_filled, n_distinct = len(numbers), len(np.unique(numbers))
    else:
        values = column.values()
        counts = np.bincount(values.codes)[[name != MISSING for name in values.names]]
        n_filled, n_distinct = int(counts.sum()), len(counts)
    if ID_NAME.fullmatch(key):
        return ID if 2 * n_distinct > n_filled else CATEGORY
    is_first = column is table.columns[0]
    is_distinct = n_filled >= FEW_ROWS and n_distinct >= NEARLY_ALL * n_filled
    if kind == CATEGORY:
        return ID if is_distinct else CATEGORY
    if (is_distinct and SERIAL_NAME.fullmatch(key)) or (is_first and key == "unnamed 0"):
        return ID
    if (
        is_first
        and is_distinct
        and not table.named
        and len(numbers) >= MANY_ROWS
        and np.median(numbers) >= LONG_ID
    ):
        return ROW_NUMBER
    may_count = is_distinct and n_distinct == len(table) and not TIME_NAME.fullmatch(key)
    return ROW_NUMBER if may_count and _counts_rows(numbers, is_first) else NUMBER


def plain_kind(column: Column) -> str:
    """A few words among quantities are slips, which the reading of the numbers will name."""
    numbers = column.given_numbers
    n_words, finite = int(np.isinf(numbers).sum()), numbers[np.isfinite(numbers)]
    if column.rows is None and not len(finite) and column.values().names == [MISSING]:
        return EMPTY
    if column.declared or not len(finite) or not n_words:
        return column.declared or (NUMBER if len(finite) else CATEGORY)
    is_varied = len(np.unique(finite)) > FEW_VALUES
    if (finite % 1).any() and (is_varied or n_words == 1):
        return NUMBER if n_words < len(finite) else CATEGORY
    return NUMBER if is_varied and n_words <= max(FEW_WORDS * len(finite), 1) else CATEGORY


def _counts_rows(numbers: Floats, is_first: bool) -> bool:
    """A part of a numbered file, or a shuffled one, has gaps or no order."""
    spread = (np.ptp(numbers) + 1) / len(numbers)
    if not is_first:
        return bool(spread == 1 and len(numbers) >= MANY_ROWS)
    if len(numbers) < 2 * FEW_ROWS:
        return bool(spread == 1)
    return bool(spread <= (10 if (np.diff(numbers) > 0).all() else 2))
