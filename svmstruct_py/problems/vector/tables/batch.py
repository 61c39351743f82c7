"""Some rows of a table that is being classified, and the predictions to write for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svmstruct_py.core.labels import Label
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.label_lines import DIGITS
from svmstruct_py.data_formats.datasets.n_best import Scored, format_columns
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.datasets.table_predictions import (
    CHOICE,
    PREDICTED,
    SCORE,
    Columns,
    append_fields,
    format_rows,
)
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.problems.vector.tables.kinds import ID
from svmstruct_py.problems.vector.tables.schema import LABEL, QUERY, Schema


class Batch(NamedTuple):
    """`n_before` rows came before these."""

    table: Table
    schema: Schema
    vectors: Vectors
    n_before: int

    def answers(self) -> list[str]:
        """Return the distinct labels that the rows came with, if any."""
        columns = (each for each in self.table.columns if each.name == self._label)
        return [str(name) for column in columns for name in column.values().names]

    def format_numbers(self, found: Floats, digits: int) -> bytes:
        return self._format({PREDICTED + self._label: found}, digits)

    def format_classes(
        self, found: Coded, kind: str, names: Sequence[Label], scores: Floats
    ) -> bytes:
        """`scores` has a column for each of `names`. `kind` is SCORE or PROBABILITY."""
        if not self._repeats_lines:
            return self._format({PREDICTED + self._label: found, **by_label(kind, names, scores)})
        labels = list(map(str, found.tolist()))
        if kind == SCORE:
            return append_fields(self.table, labels)
        rows = (zip(names, row, strict=False) for row in scores.tolist())
        shares = (" ".join(f"{name}/{share:.6f}" for name, share in row) for row in rows)
        return append_fields(self.table, list(map("{} {}".format, labels, shares)))

    def format_lists(self, lists: Sequence[Scored]) -> bytes:
        if self._repeats_lines:
            return append_fields(self.table, list(map(format_columns, lists)))
        headings = {f"{CHOICE}1": PREDICTED + self._label}
        return self._format({headings.get(name, name): x for name, x in choices(lists).items()})

    def format_sets(
        self, sets: Sequence[Sequence[Label]], names: Sequence[Label], scores: Columns
    ) -> bytes:
        """The sets take the form that they had in training: a column of lists, or one a label."""
        columns = self.schema.names(LABEL)
        if len(columns) == 1 and list(names) != columns:
            found = {PREDICTED + columns[0]: Coded.of(",".join(map(str, each)) for each in sets)}
        else:
            on = {name: np.zeros(len(sets), np.int32) for name in columns}
            for row, labels in enumerate(sets):
                for label in labels:
                    on[str(label)][row] = 1
            found = {PREDICTED + name: Coded(codes, [0, 1]) for name, codes in on.items()}
        return self._format({**found, **scores})

    def _format(self, found: Columns, digits: int = DIGITS) -> bytes:
        names = set(self.schema.names(ID, QUERY))
        echoed = [column for column in self.table.columns if column.name in names]
        return format_rows(self.table, self.n_before, echoed, found, digits)

    @property
    def _label(self) -> str:
        return self.schema.names(LABEL)[0]

    @property
    def _repeats_lines(self) -> bool:
        return self.table.text is not None and self.schema.spaced and not self.schema.named


def by_label(kind: str, names: Sequence[Label], scores: Floats) -> Columns:
    return {f"{kind}{name}": column for name, column in zip(names, scores.T, strict=False)}


def choices(lists: Sequence[Scored]) -> Columns:
    """The lists have one length."""
    found: dict[str, Coded | Floats] = {}
    for rank, pairs in enumerate(zip(*lists, strict=True), 1):
        labels, scores = zip(*pairs, strict=True)
        found |= {
            f"{CHOICE}{rank}": Coded.of(labels),
            f"{SCORE}of {CHOICE}{rank}": np.array(scores),
        }
    return found
