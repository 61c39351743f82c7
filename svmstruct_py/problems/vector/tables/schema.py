"""What a model knows of its table, and how a row becomes a vector."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.cells import MISSING, category, loosely
from svmstruct_py.data_formats.datasets.table import CATEGORY, NUMBER, Column, Table
from svmstruct_py.data_formats.errors import Message, counted, quote_some
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Vectors, offsets_of
from svmstruct_py.features.ids import LARGEST_VALUE
from svmstruct_py.problems.vector.tables.kinds import EMPTY, ID, plain_kind

LABEL, QUERY, UNUSED = "label", "query", "unused"
ROLES = (NUMBER, CATEGORY, LABEL, QUERY, ID, UNUSED)
NOT_A_NUMBER = Message("Correct the cell or leave it empty, or choose other {input_columns}.")

# Some rows, and one feature's id and value for each.
Entries = tuple[Indices, Indices | int, Floats | float]


@dataclass
class Field:
    """A column. `values` are its categories in order, or for numbers MISSING, if any was.

    An empty cell among numbers counts as `fill`, and has a feature of its own besides.
    """

    name: str
    role: str
    values: Sequence[str] = ()
    fill: float = 0.0

    @property
    def features(self) -> list[str]:
        """A column that is left out keeps its place, so that numbers alone have their own ids."""
        own = [self.name] * (self.role not in (CATEGORY, LABEL))
        return own + [f"{self.name}={value}" for value in self.values]

    def with_values_of(self, column: Column) -> "Field":
        if self.role == CATEGORY:
            return replace(self, values=sorted(set(map(category, column.values().names))))
        has_gaps = self.role == NUMBER and np.isnan(column.given_numbers).any()
        return replace(self, values=[MISSING] * bool(has_gaps))

    def entries(self, table: Table, first_id: int) -> Iterator[Entries]:
        column = table[self.name]
        if self.role == CATEGORY:
            values = column.values()
            places = np.array([self.place(name) for name in values.names], np.int64)[values.codes]
            yield (rows := np.flatnonzero(places >= 0)), first_id + places[rows], 1.0
            return
        numbers = table.numbers(column, LARGEST_VALUE, NOT_A_NUMBER)
        rows = np.arange(len(table)) if column.rows is None else column.rows
        numbers = np.where(is_gap := np.isnan(numbers), self.fill, numbers)
        yield rows[numbers != 0], first_id, numbers[numbers != 0]
        if self.values:
            yield rows[is_gap], first_id + 1, 1.0

    def place(self, value: object) -> int:
        """Return -1 for a category that training did not see."""
        text = str(value)
        place = self._places.get(text, self._places.get(category(text), -1))
        return place if place >= 0 else self._loose_places.get(loosely(text), -1)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value: place for place, value in enumerate(self.values)}

    @cached_property
    def _loose_places(self) -> dict[str, int]:
        return {loosely(value): place for place, value in enumerate(self.values)}


@dataclass
class Schema:
    """The features have the ids 1, 2, … column by column. If `spaced`, white space parts them."""

    fields: Sequence[Field]
    named: bool
    spaced: bool
    marks: str = ""  # see `Expected`

    @classmethod
    def of_categories(cls, values: Sequence[Sequence[str]]) -> "Schema":
        """White-space columns of categories, with the label last."""
        fields = [Field(str(at), CATEGORY, own) for at, own in enumerate(values)]
        return cls([*fields, Field(str(len(fields)), LABEL, [])], False, True)

    @classmethod
    def merge(cls, parts: Sequence["Schema"]) -> "Schema":
        """The shards agree on all but the values that they have seen."""
        if len({len(part.fields) for part in parts}) > 1:
            raise InputError("the files do not all have the same number of columns.")
        fields = [
            replace(same[0], values=sorted({value for each in same for value in each.values}))
            for same in zip(*(part.fields for part in parts), strict=True)
        ]
        return replace(parts[0], fields=fields)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Schema | None":
        if (own := state.get("table")) is None:
            values = state.get("attributes")
            return cls.of_categories(list(map(stored.strings, values))) if values else None
        fields = [Field(**each) for each in stored.of_type(own["fields"], list)]
        for field in fields:
            stored.writable([field.name, *stored.strings(field.values)])
            if field.role not in ROLES or abs(stored.real(field.fill)) > LARGEST_VALUE:
                raise ValueError("a column has an unknown role, or too large a number")
        named, spaced = (stored.of_type(own[key], bool) for key in ("named", "spaced"))
        schema = cls(fields, named, spaced, stored.of_type(own.get("marks", ""), str))
        if not schema.names(LABEL) or not schema.inputs or len(set(schema.names())) < len(fields):
            raise ValueError("its columns are missing or repeated")
        return schema

    def get_state(self) -> dict[str, Any]:
        values = [field.values for field in self.fields[:-1]]
        is_plain = self == Schema.of_categories(values)
        return {"attributes": values} if is_plain else {"table": asdict(self)}

    def names(self, *roles: str) -> list[str]:
        return [field.name for field in self.fields if field.role in (roles or ROLES)]

    @property
    def inputs(self) -> list[str]:
        return self.names(NUMBER, CATEGORY)

    @property
    def features(self) -> list[str]:
        return [name for field in self.fields for name in field.features]

    def groups(self, ids: Indices) -> Indices:
        """Return a number for each feature's column of categories, and 0 for the others."""
        owners = np.searchsorted(self._first_ids(), ids, "right") - 1
        is_category = np.array([field.role == CATEGORY for field in self.fields])
        return np.asarray((owners + 1) * is_category[owners])

    def with_values_of(self, table: Table) -> "Schema":
        """`table` has been `matched`."""
        inputs = set(self.inputs)
        fields = [f.with_values_of(table[f.name]) if f.name in inputs else f for f in self.fields]
        return replace(self, fields=fields)

    def matched(self, table: Table, needed: Sequence[str]) -> Table:
        """Return the columns that training had, under their names: found by name, or by place."""
        if self.named and table.named:
            found = {name: column for name in self.names() if (column := table.find(name))}
        else:
            found = self._by_place(table)
        if lacking := [name for name in needed if name not in found]:
            fault = f"the table lacks {counted(len(lacking), 'column')}: {quote_some(lacking)}."
            raise table.error(None, fault, f"It has {quote_some(table.names)}.")
        columns = [c if c.name == name else replace(c, name=name) for name, c in found.items()]
        return replace(table, columns=columns, named=self.named)

    def vectors(self, table: Table) -> Vectors:
        """`table` has been `matched`."""
        fields = zip(self.fields, self._first_ids().tolist(), strict=False)
        used = ((field, id_) for field, id_ in fields if field.role in (NUMBER, CATEGORY))
        entries = [each for field, id_ in used for each in field.entries(table, id_)]
        lengths = np.zeros(len(table), np.int64)
        for rows, _, _ in entries:
            lengths[rows] += 1
        ends = (indptr := offsets_of(lengths))[:-1].copy()
        ids, values = np.empty(indptr[-1], np.int64), np.empty(indptr[-1])
        for rows, own_ids, own_values in entries:
            ids[places := ends[rows]], values[places] = own_ids, own_values
            ends[rows] += 1
        return Vectors(indptr, ids, None if (values == 1).all() else values)

    def renumbered(self, vectors: Vectors, own: "Schema") -> Vectors:
        """Give this schema's ids to vectors that have those of one shard's `own`."""
        ids = [0]
        for field, some, first in zip(self.fields, own.fields, self._first_ids(), strict=False):
            n_fixed = len(field.features) - len(field.values)
            ids += [first] * n_fixed
            ids += [first + n_fixed + bisect_left(field.values, value) for value in some.values]
        return Vectors(vectors.indptr, np.array(ids, np.int64)[vectors.ids], vectors.values)

    def _by_place(self, table: Table) -> dict[str, Column]:
        """The labels may be left out, and each line may end with a delimiter."""
        every, columns = self.names(), table.columns
        unlabelled = [field.name for field in self.fields if field.role != LABEL]
        for names in (every, unlabelled):
            if len(names) == len(columns):
                return dict(zip(names, columns, strict=True))
        if len(columns) == len(every) + 1 and plain_kind(columns[-1]) == EMPTY:
            return dict(zip(every, columns, strict=False))
        raise table.error(
            0,
            f"the line has {counted(len(columns), 'column')}, but training had {len(every):,}.",
            f"Give the same {len(every):,} columns, or those without the label.",
        )

    def _first_ids(self) -> Indices:
        return 1 + offsets_of([len(field.features) for field in self.fields])
