"""Predictions for a table: a table with each row's number and ids, its prediction and scores.

Those for white-space columns are the same lines with one more column.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets import cells, delimited, table_files
from svmstruct_py.data_formats.datasets.label_lines import DIGITS, ORDER
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.datasets.table import Column, Expected, Table
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded

ROW, PREDICTED, CHOICE = "row", "predicted ", "choice "
SCORE, PROBABILITY = "score ", "probability "
# A spreadsheet would take these for a formula or a date. An apostrophe before them keeps them text.
ACTIVE = re.compile(r"\s*[-+=@＝＋－＠']|\d\d?[-/]\d{1,4}$")
SCORED = re.compile(r"(.+)/(-?[0-9]+\.[0-9]{6})")

Columns = Mapping[str, Coded | Floats]


def format_rows(
    table: Table, n_before: int, echoed: Sequence[Column], found: Columns, digits: int = DIGITS
) -> bytes:
    """Write a batch with the table's own delimiter and decimal mark, the first with a header."""
    delimiter = table.delimiter if table.delimiter in ("\t", ";") else ","
    has_commas = delimiter != "," and table.columns[0].decimal == ","

    def texts(column: Coded | Floats) -> list[str]:
        if isinstance(column, Coded):
            return Coded(column.codes, [_cell(str(name)) for name in column.names]).tolist()
        text = f"%.{digits}g " * len(column) % tuple(column.tolist())
        return (text.replace(".", ",") if has_commas else text).split()

    ids = {each.name: each.values() for each in echoed if not _is_ours(each.name)}
    columns = {**ids, **found}
    numbers = map(str, range(n_before + 1, n_before + len(table) + 1))
    rows = list(map(delimiter.join, zip(numbers, *map(texts, columns.values()), strict=True)))
    header = [delimiter.join(map(_cell, [ROW, *columns]))] * (not n_before)
    return "\n".join([*header, *rows, ""]).encode(errors="backslashreplace")


def append_fields(table: Table, fields: Sequence[str]) -> bytes:
    """Return a batch of white-space columns with more, joined the way each line already is."""
    assert table.text is not None
    lines = [line.strip() for line in table.text.text.split(b"\n")]
    for at, field in zip((table.lines - table.text.first_line).tolist(), fields, strict=True):
        lines[at] += f" {field}".encode().replace(b" ", b"\t" if b"\t" in lines[at] else b" ")
    return b"\n".join(lines)


def predicted_names(source: Source) -> list[str]:
    """Return the names of the columns that a file predicts, and leave it unread."""
    head = delimited.read_head(source, Expected(header=True))
    names = [name.strip() for name in head.start.names] if head else []
    return [name.removeprefix(PREDICTED) for name in names if name.startswith(PREDICTED)]


def read_predictions(source: Source, gold: Table, labels: Sequence[str]) -> Table:
    """Return a row for each of `gold`'s, in its order, under the headings that we write."""
    has_header = bool(predicted_names(source))
    found = table_files.read_all(source, Expected(has_header, spaced=not has_header))
    name = gold.source.name if gold.source else "GOLD"
    if len(found) > len(gold):
        examples = counted(len(gold), "row")
        raise found.error(len(gold), f"one prediction too many: {name} has {examples}.")
    if len(found) < len(gold):
        ended = f"{source.name} ends after {counted(len(found), 'prediction')}"
        raise gold.error(len(found), f"no prediction for this row: {ended}.")
    found = _in_order(found) if has_header else _with_headings(found, gold, labels)
    for label in labels:
        if not found.find(PREDICTED + label):
            raise source.error(None, f"there is no column {quote(PREDICTED + label)}.", ORDER)
    return found


def unguarded(text: object) -> str:
    text = str(text)
    return text[1:] if text.startswith("'") and ACTIVE.match(text, 1) else text


def _cell(text: str) -> str:
    if ACTIVE.match(text) and not NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;\t\r\n]', text) else text


def _is_ours(name: str) -> bool:
    return cells.name_key(name) == ROW or name.startswith((PREDICTED, SCORE, PROBABILITY))


def _in_order(found: Table) -> Table:
    """A spreadsheet may have sorted the rows."""
    if (column := found.find(ROW)) is None:
        return found
    order = np.argsort(column.numbers, kind="stable")
    for at in np.flatnonzero(column.numbers[order] != np.arange(1, len(found) + 1))[:1]:
        raise found.error(order[at], f"the rows are not numbered 1 to {len(found):,}, each once.")
    if (np.diff(order) > 0).all():
        return found

    def ordered(column: Column) -> Column:
        texts = np.array(str(column.content).split("\0"), object)
        return replace(column, content="\0".join(texts[order]))

    return replace(found, columns=list(map(ordered, found.columns)), lines=found.lines[order])


def _with_headings(found: Table, gold: Table, labels: Sequence[str]) -> Table:
    """Read labels alone, or appended to the lines, perhaps with each label/probability."""
    columns, scores = list(found.columns), list[Column]()
    while len(columns) > 1:
        values = columns[-1].values()
        if not all(matches := [SCORED.fullmatch(name) for name in values.names]):
            break
        pairs, last = [match.groups() for match in matches if match], columns.pop()
        if len({label for label, _ in pairs}) == 1:
            shares = Coded(values.codes, [share for _, share in pairs])
            scores.append(replace(last, name=PROBABILITY + pairs[0][0], content=shares))
    inputs = [column for column in gold.columns if column.name not in labels]
    if len(columns) > 1 and (gold.delimiter or len(columns) <= len(inputs)):
        raise found.error(0, "this is not a predictions file for that table.", ORDER)
    if len(columns) > 1:
        ours = columns[0].values().tolist()
        theirs = (gold.columns if len(columns) > len(gold.columns) else inputs)[0].values().tolist()
        for row, pair in enumerate(zip(ours, theirs, strict=True)):
            if cells.category(pair[0]) != cells.category(pair[1]):
                shown = " is ".join(map(quote, pair))
                raise found.error(row, f"the files do not line up: {shown} in the gold file.")
    return replace(found, columns=[replace(columns[-1], name=PREDICTED + labels[0]), *scores])
