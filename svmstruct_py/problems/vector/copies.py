"""Refusing a table that has its labels among its inputs."""

from svmstruct_py.core.errors import InputError
from svmstruct_py.data_formats.datasets.table import CATEGORY, Table
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.vector.tables.schema import Schema


def refuse_copies(table: Table, schema: Schema, labels: Coded) -> None:
    names = set(map(str, labels.names))
    for field in schema.fields:
        if field.role == CATEGORY and not names.isdisjoint(field.values):
            from svmstruct_py.problems.sequence.screening import refuse_copied_label  # slow

            values = table[field.name].values()
            column = Coded(values.codes[:, None], list(map(str, values.names)))
            try:
                refuse_copied_label(column, labels, [table.title(field.name)])
            except InputError as error:
                raise table.error(0, error.message, Message("Choose {input_columns}.")) from None
