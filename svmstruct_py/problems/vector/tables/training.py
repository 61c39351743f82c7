"""Deciding a schema from a training table, and saying what was decided."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.data_formats.datasets.table import CATEGORY, NUMBER, Column, Table, distinct_names
from svmstruct_py.data_formats.errors import Message, counted, quote_some
from svmstruct_py.problems.vector.tables.kinds import EMPTY, ID, ROW_NUMBER, kind_of, plain_kind
from svmstruct_py.problems.vector.tables.options import named_by
from svmstruct_py.problems.vector.tables.roles import Roles
from svmstruct_py.problems.vector.tables.schema import LABEL, QUERY, UNUSED, Field, Schema

log = logging.getLogger(__name__)

TITLES = {
    LABEL: "Labels",
    QUERY: "Queries",
    NUMBER: "Numbers",
    CATEGORY: "Categories",
    ID: "Left out, as ids or free text",
    UNUSED: "Not used",
}


def learn_schema(table: Table, roles: Roles, settings: Mapping[str, Any]) -> Schema:
    """A label that is not in the table is taken to follow its columns."""
    kinds = _kinds(table, roles, settings)
    if NUMBER not in kinds.values() and CATEGORY not in kinds.values():
        kinds |= {name: NUMBER for name, kind in kinds.items() if kind == ROW_NUMBER}
    if counting := [name for name, kind in kinds.items() if kind == ROW_NUMBER]:
        text = "{} seems to number the rows, and is left out. {input_columns} can name it."
        log.warning("%s", Message(text, table.title(counting[0])))
    fields = []
    for name, kind in kinds.items():
        role = {ROW_NUMBER: ID, EMPTY: UNUSED}.get(kind, kind)
        fields.append(Field(name, role, [], _median(table[name]) if role == NUMBER else 0.0))
    marks = "," * (table.columns[0].decimal == ",")
    if marks and any("." in str(table[name].content) for name in kinds if kinds[name] == NUMBER):
        marks += "."
    schema = Schema(fields, table.named, not table.delimiter, marks)
    if not schema.inputs:
        left_out = quote_some(schema.names(ID))
        raise table.error(
            None,
            "no column is left as an input"
            + f": {left_out} hardly repeat a value" * bool(left_out)
            + ".",
            "Inputs are numbers or categories. Turn free text into counts of words first.",
        )
    return schema.with_values_of(table)


def announce(table: Table, schema: Schema) -> None:
    size = f"{counted(len(table), 'row')} of {counted(len(table.columns), 'column')}"
    log.info("Table: %s, %s", size, table.form)
    for role, title in TITLES.items():
        if names := schema.names(role):
            count = f" ({len(names):,} columns)" * (len(names) > 5)
            shown = (
                quote_some(names) if table.named else "column " + quote_some(names).replace('"', "")
            )
            log.info("  %s: %s%s", title, shown, count)


def schema_in_memory(table: Table) -> Schema:
    """The table has only inputs, and its labels are given apart."""
    if table.named:
        return learn_schema(table, Roles(distinct_names([*table.names, LABEL])[-1:]), {})
    texts = [replace(each, declared=None) for each in table.columns if each.declared == CATEGORY]
    are_numbers = len(texts) == len(table.columns) and {NUMBER} == set(map(plain_kind, texts))
    if are_numbers and any((np.nan_to_num(each.numbers, posinf=0) % 1).any() for each in texts):
        message = "the inputs are numbers written as strings, which would be taken for categories."
        raise InputError(message, hint="Convert them with float().")
    every = {"input_columns": f"0..{len(table.columns) - 1}"}
    return learn_schema(table, Roles([str(len(table.columns))]), every)


def _kinds(table: Table, roles: Roles, settings: Mapping[str, Any]) -> dict[str, str]:
    chosen = set(named_by(table, settings, "input_columns"))
    fixed = dict.fromkeys(roles.labels, LABEL) | ({roles.query: QUERY} if roles.query else {})
    if both := sorted(chosen & set(fixed)):
        fault = Message(
            "{input_columns} names {}, which holds the {}.", table.title(both[0]), fixed[both[0]]
        )
        raise table.error(None, fault)

    def kind(column: Column) -> str:
        if chosen and column.name not in chosen:
            return ID if kind_of(table, column) == ID else UNUSED
        if settings.get("format") == "columns":
            return CATEGORY
        return plain_kind(column) if chosen else kind_of(table, column)

    return {each.name: fixed.get(each.name) or kind(each) for each in table.columns} | fixed


def _median(column: Column) -> float:
    if column.rows is not None and 2 * len(column.rows) < column.length:
        return 0.0
    finite = column.numbers[np.abs(column.numbers) < 1e38]
    return float(np.median(finite)) if len(finite) else 0.0
