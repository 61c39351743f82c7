"""Reading a table to learn from, to hold out, or to predict."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from svmstruct_py.core.labels import Labels
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import table_files
from svmstruct_py.data_formats.datasets.cells import MISSING
from svmstruct_py.data_formats.datasets.sample import Sample
from svmstruct_py.data_formats.datasets.sniff import FORMATS, Holds, first_data_line, sniff
from svmstruct_py.data_formats.datasets.table import CATEGORY, NUMBER, Expected, Table
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.shards import Joined
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, Vectors, grouped
from svmstruct_py.features.few import FEW_ROWS
from svmstruct_py.features.misfit import Profile, Watch, check_columns, no_known_feature
from svmstruct_py.problems.vector.tables.answers import has_answer
from svmstruct_py.problems.vector.tables.batch import Batch
from svmstruct_py.problems.vector.tables.options import expected_by
from svmstruct_py.problems.vector.tables.roles import Target, find_roles
from svmstruct_py.problems.vector.tables.schema import LABEL, QUERY, Schema
from svmstruct_py.problems.vector.tables.training import announce, learn_schema

ROW_START = re.compile(rb"^[ \t]*[^\s#%]", re.MULTILINE)


def read_training(
    source: Source, start: Source, settings: Mapping[str, Any], target: Target
) -> tuple[Table, Schema]:
    """Return the rows that have labels. `start` decides what the columns are."""
    table = table_files.read_all(start, expected_by(settings))
    roles = find_roles(table, settings, target)
    table = _labelled(table, list(roles.labels), settings, target)
    schema = learn_schema(table, roles, settings)
    if source is start:
        announce(table, schema)
        return table, schema
    table = read_labelled(source, schema, settings, target)
    return table, schema.with_values_of(table)


def read_labelled(
    source: Source, schema: Schema, settings: Mapping[str, Any], target: Target
) -> Table:
    table = table_files.read_all(source, expected_for(source, schema))
    table = schema.matched(table, schema.names(NUMBER, CATEGORY, LABEL, QUERY))
    return _labelled(table, schema.names(LABEL), settings, target)


def read_test(source: Source, schema: Schema, labels: Labels | None = None) -> Iterator[Batch]:
    """`labels` are the model's classes, which no input should hold."""
    watch, n_rows = Watch[Coded](lambda values: _check(values, schema), source.name), 0
    for table in table_files.read_batches(
        source, expected_for(source, schema)._replace(eager=True)
    ):
        table = schema.matched(table, schema.inputs)
        if not n_rows and labels and not schema.named:
            _refuse_shifted(table, schema, labels)
        if n_rows < FEW_ROWS and schema.names(CATEGORY):
            watch.see(_categories(table, schema), len(table), table.lines[0])
        yield Batch(table, schema, schema.vectors(table), n_rows)
        n_rows += len(table)


def vectors_in_memory(table: Table, schema: Schema) -> Vectors:
    table = schema.matched(table, schema.inputs)
    if schema.names(CATEGORY):
        _check(_categories(table, schema), schema)
    return schema.vectors(table)


def expected_for(source: Source, schema: Schema) -> Expected:
    """Refuse a file that is plainly no table."""
    form = FORMATS[sniff(source, eager=True) or "csv"]
    is_bare = len(schema.inputs) == 1 and ":" not in "".join(Sample(source, eager=True).data)
    if form.holds is Holds.VECTORS and not is_bare:
        message = f"this looks like {form.description}, but the model is for a table."
        raise source.error(first_data_line(source), message)
    is_spaced = schema.spaced and (form.holds is not Holds.TABLE or len(schema.inputs) == 1)
    found = Expected(None, schema.names()) if schema.named else Expected(False, spaced=is_spaced)
    return found._replace(marks=schema.marks)


def queries(table: Table, name: str) -> tuple[Indices, Indices]:
    """Return an order that brings each query's rows together, and where each starts in it."""
    values = table[name].values()
    if MISSING in values.names:
        row = int(np.argmax(values.codes == values.names.index(MISSING)))
        raise table.error(row, f"the row has no query in {table.title(name)}.")
    return grouped(table.lines // table_files.LINES_A_FILE * len(values.names) + values.codes)


def row_starts(file: Source, settings: Mapping[str, Any], may_cut: bool) -> boundaries.Finder:
    """Any line below the header will do: a shard has the rows that start on its lines."""
    assert isinstance(file, Joined)
    batches = table_files.read_batches(file.pieces[0].source(file._encoding), expected_by(settings))
    n_above = next((int(table.lines[0]) - 1 for table in batches), 0)

    def find(text: bytes) -> Iterator[int]:
        nonlocal n_above
        start = len(text) - len(text.split(b"\n", n_above)[-1])
        n_above = max(n_above - text.count(b"\n"), 0)
        return (match.start() for match in ROW_START.finditer(text, start) if may_cut)

    return find


def _labelled(
    table: Table, labels: list[str], settings: Mapping[str, Any], target: Target
) -> Table:
    if settings.get("unlabelled") == MISSING:
        return table
    return table.keeping(has_answer(table, labels, target is Target.SET))


def _categories(table: Table, schema: Schema) -> Coded:
    columns = Coded.join([table[name].values() for name in schema.names(CATEGORY)])
    return Coded(columns.codes.reshape(-1, len(table)).T, list(map(str, columns.names)))


def _check(values: Coded, schema: Schema) -> None:
    fields = [field for field in schema.fields if field.role == CATEGORY]
    titles = [f"column {quote(each.name) if schema.named else each.name}" for each in fields]
    check_columns(values, [set(field.values) for field in fields], titles, Profile())
    if len(values) >= FEW_ROWS and not schema.names(NUMBER):
        columns = ((field, values.column(at).names) for at, field in enumerate(fields))
        if all(field.place(name) < 0 for field, names in columns for name in names):
            raise no_known_feature(len(values))


def _refuse_shifted(table: Table, schema: Schema, labels: Labels) -> None:
    """Without names, a table that has its labels but lacks an input passes for one without."""
    field = [field for field in schema.fields if field.role != LABEL][-1]
    if field.role == CATEGORY and len(table.columns) < len(schema.fields):
        values = table[field.name].values()
        is_new = np.array([field.place(name) < 0 for name in values.names])[values.codes]
        if (is_label := labels.encode(values) >= 0).mean() >= 0.9 and (is_label & is_new).any():
            hint = f"The model needs {counted(len(table.columns), 'input column')}, as in training."
            raise table.error(
                0, "a column is missing: an input column holds the model's labels.", hint
            )
