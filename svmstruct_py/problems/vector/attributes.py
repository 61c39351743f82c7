"""Categorical attributes: a line an example, in white-space columns, with the label last."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets import conll
from svmstruct_py.data_formats.datasets.sniff import SAMPLE_LINES, sniff
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.features.misfit import (
    FEW_ROWS,
    PLACEHOLDERS,
    Profile,
    Watch,
    check_columns,
    no_known_feature,
)
from svmstruct_py.problems.sequence import files
from svmstruct_py.problems.sequence.corpus import Corpus, as_columns, tokens_in_memory
from svmstruct_py.problems.sequence.layout import Layout, find_layout
from svmstruct_py.problems.sequence.predictions import read_predictions
from svmstruct_py.problems.sequence.screening import (
    AS_VECTORS,
    kinds_of_columns,
    refuse_copied_label,
)

FORMAT = Option(
    "format",
    None,
    "The file's format, if misjudged.",
    choices=("svmlight", "columns"),
    commands=("learn", "evaluate"),
)


def has_columns(source: Source, settings: Mapping[str, Any]) -> bool:
    """A colon more likely means vectors gone wrong, which their reader names."""
    if settings["format"] or sniff(source) not in ("conll", "fasta"):
        return bool(settings["format"] == "columns")
    line, fields = conll.first_fields(source)
    if len(fields) < 2 or any(":" in text for text in fields):
        return False
    rows = conll.preview_rows(source, len(fields), SAMPLE_LINES)
    table = Coded.of(text for row in rows for text in row[:-1])
    kinds = kinds_of_columns(Coded(table.codes.reshape(len(rows), -1), table.names))
    if float in kinds or str not in kinds:
        what = f"column {kinds.index(float)} holds real" if str in kinds else "this is a table of"
        raise source.error(
            line,
            f"{what} numbers, and each would be taken for a category of its own.",
            Message("{}\nIf they do stand for categories, give {format:columns}.", AS_VECTORS),
        )
    return True


def read_table(source: Source) -> tuple[Corpus, Indices]:
    """Return the lines to learn from as tokens, and their numbers."""
    table, lines = _read(source)
    with files.blaming_line(source, lines[0]):
        refuse_copied_label(table.tokens, table.labels)
    return table, lines


def _read(source: Source) -> tuple[Corpus, Indices]:
    settings = {"format": "conll", "label_column": None, "input_columns": None}
    return files.read_corpus(source, find_layout(source, settings), Pool(1))


def read_outcomes(gold: Source, predictions: Source) -> tuple[Coded, Coded, Indices]:
    """Return the true labels, the predicted ones, and the lines of the former."""
    table, lines = _read(gold)
    return table.labels, read_predictions(predictions, gold, table, lines), lines


def columns_in_memory(inputs: Sequence[Any]) -> Coded | None:
    """Return the attributes, if the inputs are tuples of strings."""
    if not len(inputs) or isinstance(inputs[0], str) or not (first := as_columns(inputs[0])):
        return None
    table = _in_memory(inputs, len(first))
    if float in (kinds := kinds_of_columns(table)) and str not in kinds:
        message = "the inputs are numbers written as strings, which would be taken for categories."
        raise InputError(message, hint="Convert them with float().")
    return table


@dataclass(eq=False, repr=False)
class Attributes:
    """Each column's values, in order. They have the feature ids 1, 2, … column by column."""

    values: Sequence[Sequence[str]]

    @classmethod
    def of(cls, table: Coded) -> "Attributes":
        columns = map(table.column, range(table.codes.shape[1]))
        return cls([sorted(set(map(_normal, column.names))) for column in columns])

    @classmethod
    def merge(cls, parts: Sequence["Attributes"]) -> "Attributes":
        if len({len(part.values) for part in parts}) > 1:
            raise InputError("the files do not all have the same number of columns.")
        columns = zip(*(part.values for part in parts), strict=True)
        return cls([sorted(set[str]().union(*column)) for column in columns])

    def renumbered(self, vectors: Vectors, own: "Attributes") -> Vectors:
        """Give these attributes' ids to vectors that have those of one shard's `own`."""
        ids = [0]
        for values, some, first in zip(self.values, own.values, self._firsts(), strict=False):
            ids += [first + bisect_left(values, value) for value in some]
        return Vectors(vectors.indptr, np.array(ids, np.int64)[vectors.ids], None)

    def vectors(self, table: Coded) -> Vectors:
        """A value that training did not see is left out."""
        ids, names = np.zeros(table.codes.shape, np.int64), list(map(_normal, table.names))
        for column, (values, first) in enumerate(zip(self.values, self._firsts(), strict=False)):
            known = {value: id_ for id_, value in enumerate(values, int(first))}
            by_code = np.array([known.get(name, 0) for name in names], np.int64)
            ids[:, column] = by_code[table.codes[:, column]]
        return Vectors(offsets_of(np.count_nonzero(ids, axis=1)), ids[ids > 0], None)

    def vectors_in_memory(self, inputs: Sequence[Any]) -> Vectors:
        table, watch = _in_memory(inputs, len(self.values)), Watch(self._check)
        watch.see(table, len(table))
        return self.vectors(table)

    def columns_of(self, ids: Indices) -> Indices:
        return np.searchsorted(self._firsts(), ids, "right") - 1

    def read_batches(self, source: Source, labels: Labels) -> Iterator[files.Batch]:
        known = {value for values in self.values for value in values}
        layout = Layout.with_label_last(len(self.values))
        watch = Watch(self._check, source.name)
        for batch in files.read_batches(source, layout, labels, known, whole_sentences=False):
            assert isinstance(batch.tokens, Coded)
            if len(batch.lines):
                watch.see(batch.tokens, len(batch.lines), batch.lines[0])
            yield batch._replace(answers=[a for a in batch.answers if a not in PLACEHOLDERS])

    def _check(self, table: Coded) -> None:
        titles = [f"column {at}" for at in range(len(self.values))]
        check_columns(table, list(map(set, self.values)), titles, Profile())
        if len(table) >= FEW_ROWS and not len(self.vectors(table).ids):
            raise no_known_feature(len(table))

    def _firsts(self) -> Indices:
        return 1 + offsets_of([len(values) for values in self.values])


def _in_memory(inputs: Sequence[Any], n_columns: int) -> Coded:
    table = tokens_in_memory([inputs], Layout.with_label_last(n_columns))[0]
    assert isinstance(table, Coded)
    return table


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text)
