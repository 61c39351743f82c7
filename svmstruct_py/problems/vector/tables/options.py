"""The options for tables, and the columns that they name."""

import re
from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.options import Option
from svmstruct_py.data_formats.datasets.table import Expected, Table
from svmstruct_py.data_formats.errors import Message, option, quote, quote_some

READING = ("learn", "evaluate")
TABLE_OPTIONS = (
    Option(
        "label_column",
        None,
        "Of a table: a name, or a number from 0 (default: the last, or the one that is named so).",
        commands=READING,
    ),
    Option(
        "input_columns",
        None,
        "Of a table, as a,b,e..k (default: all others but ids).",
        commands=READING,
    ),
    Option(
        "header",
        None,
        "Whether a table's first row names its columns, if misjudged.",
        kind=bool,
        commands=READING,
    ),
)
QUERY_COLUMN = Option(
    "query_column", None, "Of a table (default: the one named qid or query).", commands=READING
)
FORMAT = Option(
    "format",
    None,
    "The file's format, if misjudged. In white-space columns, every value is a category.",
    choices=("svmlight", "columns"),
    commands=READING,
)


def expected_by(settings: Mapping[str, Any]) -> Expected:
    is_spaced, header = settings.get("format") == "columns", settings.get("header")
    return Expected(bool(header) if is_spaced else header, spaced=is_spaced)


def named_by(table: Table, settings: Mapping[str, Any], name: str) -> list[str]:
    """Return the columns of an option: names, numbers and ranges, parted by commas."""

    def place(text: str) -> int:
        text, width = text.strip(), len(table.columns)
        is_number = re.fullmatch(r"-?[0-9]{1,9}", text) and -width <= int(text) < width
        if (column := table.find(text)) and not (is_number and column.name != text):
            return table.columns.index(column)
        if is_number:
            return int(text) % width
        known = f"are {quote_some(table.names)}" if table.named else f"count from 0 to {width - 1}"
        fault = Message("{}: there is no column {}.", option(name), quote(text))
        raise table.error(None, fault, f"The columns {known}.")

    if (given := settings.get(name)) is None:
        return []
    places: list[int] = []
    for part in [given] if given in table.names else str(given).split(","):
        first, dots, last = part.partition("..")
        is_range = dots and part.strip() not in table.names
        ends = sorted([place(first), place(last)] if is_range else [place(part)])
        places += range(ends[0], ends[-1] + 1)
    return [table.columns[at].name for at in dict.fromkeys(places)]
