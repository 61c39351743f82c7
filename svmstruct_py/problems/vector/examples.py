"""Feature vectors with their labels, as a data set."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Dataset, Examples
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import labels_in_memory
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.frames import has_text, table_of_inputs
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.errors import Message, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.features.ids import vectors_in_memory
from svmstruct_py.problems.base import warn_of_shared_slacks
from svmstruct_py.problems.vector.copies import refuse_copies
from svmstruct_py.problems.vector.tables.schema import Schema
from svmstruct_py.problems.vector.tables.training import schema_in_memory

log = logging.getLogger(__name__)

NUMBERS = re.compile(r"[-+.,\d\seE]*")


@dataclass(eq=False, repr=False)
class LabelledVectors(Dataset):
    """`path` is the file that these are all of. `schema` has numbered a table's features."""

    vectors: Vectors
    labels: Coded
    costs: Floats
    lines: Indices | None = None
    path: str | None = None
    schema: Schema | None = None

    @classmethod
    def of_table(cls, table: Table, schema: Schema, labels: Coded) -> "LabelledVectors":
        costs = np.ones(len(table)) if table.costs is None else table.costs
        lines, path = (table.lines, table.source.name) if table.source else (None, None)
        return cls(schema.vectors(table), labels, costs, lines, path, schema)

    @classmethod
    def of(
        cls, examples: Examples, code: Callable[[Iterable[Any]], Coded] = labels_in_memory
    ) -> "LabelledVectors":
        if isinstance(examples, cls):
            return examples
        inputs, outputs = zip(*examples, strict=True)
        if has_text(inputs[0]) and (table := table_of_inputs(inputs)) is not None:
            refuse_copies(table, schema := schema_in_memory(table), labels := code(outputs))
            return cls.of_table(table, schema, labels)
        return cls(vectors_in_memory(inputs), code(outputs), np.ones(len(inputs)))

    def __len__(self) -> int:
        return len(self.vectors)

    def example(self, index: int) -> tuple[Any, Any]:
        x = self.vectors.slice(index, index + 1).tolist()[0]
        return x, self.labels.names[self.labels.codes[index]]

    def take(self, chosen: Indices) -> "LabelledVectors":
        labels = Coded(self.labels.codes[chosen], self.labels.names).compacted()
        lines = None if self.lines is None else self.lines[chosen]
        vectors, costs = self.vectors.take(chosen), self.costs[chosen]
        return LabelledVectors(vectors, labels, costs, lines, None, self.schema)

    def for_whole_sample(self, loss: str) -> "LabelledVectors":
        """A loss that counts rows can leave some out, but cannot weigh them."""
        if not len(kept := np.flatnonzero(self.costs)):
            raise InputError("every example has cost 0.")
        if np.ptp(self.costs[kept]):
            log.warning(
                "%s",
                Message(
                    "costs above 0 count alike, because {loss:{}} is over the whole sample.", loss
                ),
            )
        return self if len(kept) == len(self) else self.take(kept)


def sides(examples: Examples, code: Callable[[Iterable[Any]], Coded]) -> tuple[Any, Coded]:
    """Return the inputs as they are, and the outputs."""
    if isinstance(examples, LabelledVectors):
        return examples.vectors, examples.labels
    return [x for x, _ in examples], code(y for _, y in examples)


def labelled_vectors(source: Source, lines: svmlight.Lines) -> LabelledVectors:
    warn_of_shared_slacks(source, lines)
    return LabelledVectors(lines.vectors, lines.labels, lines.costs, lines.numbers, source.name)


def refuse_title(source: Source, lines: svmlight.Lines) -> None:
    """One word above lines that all have numbers would pass for a class with no features."""
    labels = lines.labels
    if len(lines) > 2 and not lines.vectors.indptr[1] and labels.codes[0] not in labels.codes[1:]:
        words = [name for name in labels.names if not NUMBERS.fullmatch(name)]
        if words == [labels.names[labels.codes[0]]]:
            message = f"{quote(words[0])} looks like a title, since all other labels are numbers."
            raise source.error(lines.numbers[0], message, "Start a comment with #.")
