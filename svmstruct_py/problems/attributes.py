"""Categorical attributes: a line an example, in white-space columns, with the label last."""

import logging
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct_py import sharing
from svmstruct_py.cython_ext.arrays import Indices
from svmstruct_py.data_formats import conll
from svmstruct_py.data_formats.frozen import frozen
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.data_formats.sniff import sniff
from svmstruct_py.data_formats.source import Source
from svmstruct_py.data_formats.svmlight import NUMBER
from svmstruct_py.errors import InputError
from svmstruct_py.labels import Labels
from svmstruct_py.options import Option
from svmstruct_py.pool import Pool
from svmstruct_py.problems.sequence import files
from svmstruct_py.problems.sequence.corpus import Corpus, as_columns, tokens_in_memory
from svmstruct_py.problems.sequence.layout import Layout, find_layout
from svmstruct_py.problems.sequence.predictions import read_predictions

log = logging.getLogger(__name__)

FORMAT = Option(
    "format",
    None,
    "The file's format, if misjudged.",
    choices=("svmlight", "columns"),
    commands=("learn", "evaluate"),
)


def has_columns(source: Source, settings: Mapping[str, Any]) -> bool:
    """Numbers alone, or a colon, more likely mean vectors gone wrong, which their reader names."""
    if settings["format"] or sniff(source) not in ("conll", "fasta"):
        return bool(settings["format"] == "columns")
    fields = conll.first_fields(source)[1]
    has_fraction = any(
        NUMBER.fullmatch(text) and not text.lstrip("+-").isdigit() for text in fields
    )
    return len(fields) > 1 and not has_fraction and not any(":" in text for text in fields)


def read_table(source: Source) -> tuple[Corpus, Indices]:
    """Return the lines as tokens, and their numbers."""
    settings = {"format": "conll", "label_column": None, "input_columns": None}
    return files.read_corpus(source, find_layout(source, settings), Pool(1))


def read_outcomes(gold: Source, predictions: Source) -> tuple[Coded, Coded, Indices]:
    """Return the true labels, the predicted ones, and the lines of the former."""
    table, lines = read_table(gold)
    return table.labels, read_predictions(predictions, gold, table, lines), lines


def columns_in_memory(inputs: Sequence[Any]) -> Coded | None:
    """Return the attributes, if the inputs are tuples of strings."""
    if not len(inputs) or isinstance(inputs[0], str) or not (first := as_columns(inputs[0])):
        return None
    return _in_memory(inputs, len(first))


@frozen
class Attributes:
    """Each column's values, in order. They have the feature ids 1, 2, … column by column."""

    values: Sequence[Sequence[str]]

    @classmethod
    def learn(cls, table: Coded) -> "Attributes":
        columns = [table.column(number).names for number in range(table.codes.shape[1])]
        if len(sharing.union([len(columns)])) > 1:
            raise InputError("the files do not all have the same number of columns.")
        values = [sorted(sharing.union(map(_normal, names))) for names in columns]
        if all(NUMBER.fullmatch(value) for column in values for value in column):
            log.warning(
                "the columns are read as categories, though they hold only numbers. "
                "For quantities, write SVM-light lines: the label, and then id:value pairs."
            )
        return cls(values)

    def vectors(self, table: Coded) -> Vectors:
        """A value that training did not see is left out."""
        ids, names = np.zeros(table.codes.shape, np.int64), list(map(_normal, table.names))
        for column, (values, first) in enumerate(zip(self.values, self._firsts(), strict=False)):
            known = {value: id_ for id_, value in enumerate(values, int(first))}
            by_code = np.array([known.get(name, 0) for name in names], np.int64)
            ids[:, column] = by_code[table.codes[:, column]]
        return Vectors(offsets_of(np.count_nonzero(ids, axis=1)), ids[ids > 0], None)

    def vectors_in_memory(self, inputs: Sequence[Any]) -> Vectors:
        return self.vectors(_in_memory(inputs, len(self.values)))

    def columns_of(self, ids: Indices) -> Indices:
        return np.searchsorted(self._firsts(), ids, "right") - 1

    def read_batches(self, source: Source, labels: Labels) -> Iterator[files.Batch]:
        known = {value for values in self.values for value in values}
        layout = Layout.with_label_last(len(self.values))
        return files.read_batches(source, layout, labels, known, whole_sentences=False)

    def _firsts(self) -> Indices:
        return 1 + offsets_of([len(values) for values in self.values])


def _in_memory(inputs: Sequence[Any], n_columns: int) -> Coded:
    table = tokens_in_memory([inputs], Layout.with_label_last(n_columns))[0]
    assert isinstance(table, Coded)
    return table


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text)
