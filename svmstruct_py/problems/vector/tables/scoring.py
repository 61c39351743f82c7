"""A table's true labels beside the predictions for it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets import table_files
from svmstruct_py.data_formats.datasets.cells import MISSING, loosely
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.datasets.table_predictions import (
    CHOICE,
    PREDICTED,
    read_predictions,
    unguarded,
)
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.vector.tables import answers, files
from svmstruct_py.problems.vector.tables.options import expected_by
from svmstruct_py.problems.vector.tables.roles import Roles, Target, find_roles
from svmstruct_py.problems.vector.tables.schema import LABEL, QUERY, Schema


@dataclass(eq=False, repr=False)
class Compared:
    """The rows of `gold` that have labels, and those of `found` for them."""

    gold: Table
    found: Table
    roles: Roles

    @classmethod
    def read(
        cls,
        gold: Source,
        predictions: Source,
        schema: Schema | None,
        settings: Mapping[str, Any],
        target: Target,
    ) -> "Compared":
        if schema is None:
            table = table_files.read_all(gold, expected_by(settings))
            roles = find_roles(table, settings, target)
        else:
            table = table_files.read_all(gold, files.expected_for(gold, schema))
            table = schema.matched(table, schema.names(LABEL, QUERY))
            roles = Roles(schema.names(LABEL), *schema.names(QUERY)[:1])
        found = read_predictions(predictions, table, roles.labels)
        known = answers.has_answer(table, roles.labels, target is Target.SET)
        return cls(table.keeping(known), found.keeping(known), roles)

    def classes(self) -> tuple[Coded, Coded]:
        truth = answers.classes(self.gold, self.roles.labels[0])
        found = answers.classes(self.found, self._predicted[0])
        if MISSING in found.names:
            raise self.found.error(found.tolist().index(MISSING), "the row has no prediction.")
        return truth, Coded(found.codes, spelled_as(truth.names, found.names))

    def sets(self) -> tuple[Coded, Coded]:
        truth = answers.sets(self.gold, self.roles.labels)
        found = answers.sets(self.found, self._predicted, self.roles.labels)
        own = list({name: None for each in found.names for name in each})
        true_names = [name for each in truth.names for name in each]
        spelled = dict(zip(own, spelled_as(true_names, own), strict=True))
        return truth, Coded(found.codes, [tuple(map(spelled.get, each)) for each in found.names])

    def numbers(self) -> tuple[Floats, Floats]:
        truth = answers.targets(self.gold, self.roles.labels[0])
        return truth, answers.targets(self.found, self._predicted[0])

    def queries(self) -> tuple[Indices, Indices]:
        assert self.roles.query is not None
        return files.queries(self.gold, self.roles.query)

    def scores(self, prefix: str) -> dict[str, Floats]:
        """Return the columns whose headings are the prefix and a label, by that label."""
        names = [name for name in self.found.names if re.match(f"{prefix}(?!of {CHOICE})", name)]
        labels = [name.removeprefix(prefix) for name in names]
        if len(self.roles.labels) == 1:
            labels = spelled_as(self.gold[self.roles.labels[0]].values().names, labels)
        return {
            str(x): answers.targets(self.found, name) for x, name in zip(labels, names, strict=True)
        }

    def choices(self) -> Coded | None:
        """Return each row's best labels, if they are listed."""
        columns = [each for each in self.found.columns if re.fullmatch(rf"{CHOICE}\d+", each.name)]
        if not columns:
            return None
        joined = Coded.join([column.values() for column in columns])
        return Coded(joined.codes.reshape(len(columns), -1).T, list(map(unguarded, joined.names)))

    @property
    def _predicted(self) -> list[str]:
        columns = (self.found.find(PREDICTED + label) for label in self.roles.labels)
        return [column.name for column in columns if column]


def spelled_as(truth: Sequence[Any], found: Sequence[Any]) -> list[Any]:
    """Spell labels as those of `truth` are, since a spreadsheet saves True as TRUE."""
    exact, loose = set(truth), {loosely(str(name)): name for name in truth}
    names = map(unguarded, found)
    return [name if name in exact else loose.get(loosely(name), name) for name in names]
