"""Which columns of a table hold the labels and the queries, and which problem they imply."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Labels
from svmstruct_py.data_formats.datasets.cells import MISSING, name_key
from svmstruct_py.data_formats.datasets.table import CATEGORY, NUMBER, Column, Table
from svmstruct_py.data_formats.errors import Message, counted, quote_some
from svmstruct_py.problems.vector.tables.answers import SEPARATOR, is_indicator, listed
from svmstruct_py.problems.vector.tables.kinds import EMPTY, ID, ROW_NUMBER, kind_of, plain_kind
from svmstruct_py.problems.vector.tables.options import named_by

# Names that mean the label wherever they stand; that do so first or last; and that only may.
CERTAIN = re.compile(r"(class |true |gold )?(label|target)s?( class| variable| value| name)?")
LIKELY = re.compile(
    r"y|class(es|ification| name)?|outcome|response|relevance|species|survived|diagnosis|churn(ed)?"
)
POSSIBLE = re.compile(
    r"type|category|kind|variety|letter|digit|result|status|quality|grade|rating|sentiment|tags?"
)
NUMBERED_LABEL = re.compile(r"(?i)(class|label|tag|target)[\W_\d].*|y_?\d+")
NOTES = re.compile(r"notes?|comments?|remarks?")
QUERY = re.compile(r"qid|(query|srch|search)( ?id)?")
GROUP = re.compile(r"(group|session|topic)( ?id)?")
# More whole numbers are a quantity.
MOST_CLASSES = 20
# So many columns of 0 and 1 at the end, and none elsewhere, may all be labels.
FEW_LABELS = 3


class Target(Enum):
    """What a problem's labels are."""

    CLASS = "class"
    SET = "set"
    NUMBER = "number"
    GRADE = "grade"


class Roles(NamedTuple):
    labels: Sequence[str]
    query: str | None = None


def find_roles(table: Table, settings: Mapping[str, Any], target: Target | None) -> Roles:
    """`target` is None while the problem is not known."""
    labels, query = named_by(table, settings, "label_column") or table.labels, None
    if target in (Target.GRADE, None):
        query = _query(table, settings, target, labels)
    if not labels:
        taken = {query, *named_by(table, settings, "input_columns")}
        columns = [column for column in table.columns if column.name not in taken]
        columns = _without_stray_end(columns) or table.columns
        labels = _several(table, columns, target) or [_single(table, columns, target)]
    if len(labels) > 1 and target not in (Target.SET, None):
        hint = Message("Give {problem:multilabel}, or one {label_column}.")
        raise table.error(None, f"there are {counted(len(labels), 'label column')}.", hint)
    return Roles(labels, query)


def implied_problem(table: Table, settings: Mapping[str, Any]) -> str:
    labels, query = find_roles(table, settings, None)
    column = table[labels[0]]
    if len(labels) > 1 or _has_lists(column):
        return "multilabel"
    if query and (settings.get("query_column") or plain_kind(column) == NUMBER):
        return "rank"
    is_told = settings.get("label_column") or _named([column], CERTAIN, LIKELY)
    if (n_values := len(_values(column))) == 1 and len(table) > MOST_CLASSES and not is_told:
        raise _unsettled(table, f"{table.title(column.name)} has only one value")
    if n_values <= 2:
        return "binary"
    if plain_kind(column) == NUMBER:
        is_class = _is_class(column) or (
            "class" in name_key(column.name).split() and _is_class(column, len(table))
        )
        return "multiclass" if is_class and column.declared != NUMBER else "regression"
    if 2 * n_values > len(table) > MOST_CLASSES and not (column.declared or is_told):
        raise _unsettled(table, f"{table.title(column.name)} has {n_values:,} different texts")
    return "multiclass"


def _query(
    table: Table, settings: Mapping[str, Any], target: Target | None, labels: Sequence[str]
) -> str | None:
    found = named_by(table, settings, "query_column")
    others = [column for column in table.columns if column.name not in labels]
    found = found or [each.name for each in _named(others, QUERY) if _repeats(each) or target]
    found = found or [each.name for each in _named(others, GROUP) if target]
    if target and not found:
        hint = Message("Name it with {query_column}.")
        raise table.error(None, "rank needs a column that says which rows share a query.", hint)
    return found[0] if found else None


def _several(table: Table, columns: Sequence[Column], target: Target | None) -> list[str]:
    """Return the columns of 0 and 1 that are the labels of a set, if there are such."""
    if target not in (Target.SET, None):
        return []
    numbered = [each for each in columns if table.named and NUMBERED_LABEL.fullmatch(each.name)]
    is_named = bool(_named(columns[-1:], CERTAIN, LIKELY, POSSIBLE))
    if len(numbered) > 1 and (target or not is_named) and all(map(is_indicator, numbered)):
        return [column.name for column in numbered]
    if is_named and not target:
        return []
    last = list(takewhile(is_indicator, reversed(columns)))[::-1]
    inputs = columns[: len(columns) - len(last)]
    if not target:
        # Mulan's ARFF files do not name their labels, and their inputs may be 0 and 1 too.
        is_mulan = len(last) > 1 and "ARFF" in table.form
        if is_mulan or (len(last) >= FEW_LABELS and inputs and not any(map(is_indicator, inputs))):
            raise table.error(
                None,
                f"the last {len(last):,} columns hold only 0 and 1, so they may all be labels.",
                Message(
                    "If so, {}give {problem:multilabel}. Else name the one with {label_column}.",
                    "put Mulan's XML file beside it, or " * is_mulan,
                ),
            )
        return []
    if not last and _has_lists(columns[-1]):
        return [columns[-1].name]
    first = list(takewhile(is_indicator, _after_ids(table, columns)))
    for run in (last, first):
        if len(run) > 1 and not any(is_indicator(each) for each in columns if each not in run):
            return [column.name for column in run]
    if last or len(first) > 1:
        raise _unsettled(table, "several columns hold only 0 and 1")
    return []


def _single(table: Table, columns: Sequence[Column], target: Target | None) -> str:
    if len(table.columns) < 2:
        hint = "A table has inputs and a label, parted by commas, semicolons or tabs."
        raise table.error(0, "the line has 1 column, so there is no label.", hint)
    first, last = next(iter(_after_ids(table, columns)), columns[0]), columns[-1]
    named = _named(columns, CERTAIN) or _named(columns, LIKELY)
    if table.find("x"):
        named = [column for column in named if name_key(column.name) != "y"]
    if target in (Target.NUMBER, Target.GRADE):
        named = [column for column in named if plain_kind(column) == NUMBER]
    if last in named:
        return last.name
    is_possible = bool(_named([last], POSSIBLE, LIKELY))
    if len(named) == 1 and (_named(named, CERTAIN) or (named[0] is first and not is_possible)):
        return named[0].name
    if is_possible and first not in named:
        return last.name
    rivals = named or [first] * (first is not last and _is_rival(table, first, columns, target))
    if rivals:
        names = [column.name for column in (*rivals, last)]
        raise _unsettled(table, f"the labels may be in any of the columns {quote_some(names)}")
    is_number = target in (Target.NUMBER, Target.GRADE) and plain_kind(last) == NUMBER
    if kind_of(table, last) == ID and not is_number:
        raise _unsettled(table, f"the last column, {quote_some([last.name])}, holds ids or text")
    return last.name


def _is_rival(
    table: Table, first: Column, columns: Sequence[Column], target: Target | None
) -> bool:
    """Say whether the first column looks more like a class than the last. In ARFF it seldom is."""
    others, last = columns[columns.index(first) + 1 :], columns[-1]
    if target not in (Target.CLASS, None) or first.declared or not _is_class(first, 50):
        return False
    if _named([first], POSSIBLE) and not _is_class(last, 2):
        return True
    if len(others) < FEW_LABELS:
        return False
    if plain_kind(last) == CATEGORY:
        own = _values(last)
        return own.isdisjoint(_values(first)) and all(_values(each) == own for each in others)
    if any(plain_kind(column) == CATEGORY for column in others):
        return False
    if plain_kind(first) == CATEGORY:
        return len(_values(last)) != 2 and not (table.named and _is_class(last, 10))
    return not table.named and not _is_class(last)


def _is_class(column: Column, most: int = MOST_CLASSES) -> bool:
    is_repeated = 2 <= len(_values(column)) <= min(most, max(column.length // 2, 3))
    return is_repeated and (plain_kind(column) == CATEGORY or _is_whole(column))


def _is_whole(column: Column) -> bool:
    return not (column.numbers[np.isfinite(column.numbers)] % 1).any()


def _has_lists(column: Column) -> bool:
    """A comma may also be in a class's name, but then its parts are no classes."""
    if plain_kind(column) != CATEGORY or column.declared:
        return False
    names = column.values().names
    if any(isinstance(name, tuple) or str(name).startswith("['") for name in names):
        return True
    lists = [listed(name) for name in names if SEPARATOR.search(str(name))]
    alone = set(names)
    return len(lists) > 1 and 2 * sum(not alone.isdisjoint(each) for each in lists) > len(lists)


def _values(column: Column) -> set[str]:
    key = Labels([], numeric=True).key
    return {key(name) for name in column.values().names} - {MISSING}


def _repeats(column: Column) -> bool:
    return 1 < len(_values(column)) <= column.length / 2


def _named(columns: Iterable[Column], *patterns: re.Pattern[str]) -> list[Column]:
    return [each for each in columns if any(p.fullmatch(name_key(each.name)) for p in patterns)]


def _after_ids(table: Table, columns: Sequence[Column]) -> Sequence[Column]:
    def is_id(column: Column) -> bool:
        return kind_of(table, column) in (ID, ROW_NUMBER, EMPTY)

    return columns[len(list(takewhile(is_id, columns))) :]


def _without_stray_end(columns: Sequence[Column]) -> list[Column]:
    """Leave out notes, and the empty column that a delimiter at the end of each line makes."""

    def is_stray(column: Column) -> bool:
        is_unnamed = re.fullmatch(r"Unnamed: \d+|\d+", column.name)
        return bool(_named([column], NOTES) or (is_unnamed and plain_kind(column) == EMPTY))

    return list(columns[: len(columns) - len(list(takewhile(is_stray, reversed(columns))))])


def _unsettled(table: Table, why: str) -> InputError:
    hint = Message("Say which holds the labels with {label_column}, by name or by number from 0.")
    return table.error(None, f"{why}.", hint)
