"""What binary and multiclass share: one class for each vector, or for each line of attributes."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Dataset, Examples, TrainingData
from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.core.names import Listed, Names
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Decoding, Purpose
from svmstruct_py.core.statistics import Fitting, View
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import format_labels
from svmstruct_py.data_formats.datasets.n_best import Scored, format_columns, format_pairs
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.problems.base import require_format
from svmstruct_py.problems.sequence.screening import refuse_copied_label
from svmstruct_py.problems.vector.attributes import (
    Attributes,
    columns_in_memory,
    has_columns,
    read_table,
)
from svmstruct_py.problems.vector.problem import (
    LabelledVectors,
    VectorProblem,
    labelled_vectors,
    refuse_title,
    sides,
)


def read_classes(source: Source, pool: Pool) -> svmlight.Lines:
    """Read a file in which every line has one class."""
    lines = svmlight.read_all(source, pool.map)
    svmlight.check_classes(source, lines.labels, lines.numbers, required=True)
    refuse_title(source, lines)
    return lines


class Classifier(VectorProblem[Any, Label]):
    attributes: Attributes | None = None

    @abstractmethod
    def known_labels(self) -> Labels: ...

    @abstractmethod
    def decide(self, vectors: Vectors, w: Floats, pool: Pool) -> tuple[Coded, Floats]:
        """Return the best classes, and the scores to write."""

    @abstractmethod
    def log_shares(self, scores: Floats) -> Floats:
        """Return the log-probabilities of the classes that `decide` names, plus any constant."""

    def least_loss(self, best: Coded, probabilities: Floats) -> Coded:
        return best

    def read(self, source: Source, pool: Pool) -> LabelledVectors:
        return self.read_shard(source, source, pool)

    def read_shard(self, source: Source, start: Source, pool: Pool) -> LabelledVectors:
        if has_columns(start, self.settings):
            table, lines = read_table(source)
            assert isinstance(table.tokens, Coded)
            examples = replace(
                _categorical(table.tokens, table.labels), lines=lines, path=source.name
            )
        else:
            examples = labelled_vectors(source, read_classes(source, pool))
        self.attributes = examples.attributes  # for `read_validation`
        return examples

    def scores_columns(self, gold: Source) -> bool:
        """A model knows its format. Without one, the file must tell."""
        if hasattr(self, "features"):
            return self.attributes is not None
        return has_columns(gold, self.settings)

    def dataset(self, examples: Examples) -> LabelledVectors:
        if not isinstance(examples, Dataset):
            inputs, outputs = zip(*examples, strict=True)
            if (table := columns_in_memory(inputs)) is not None:
                refuse_copied_label(table, labels := labels_in_memory(outputs))
                return _categorical(table, labels)
        return LabelledVectors.of(examples)

    def fit_space(
        self, purpose: Purpose, targets: View[Floats | Codes] | None = None
    ) -> Fitting[None]:
        self.attributes = (yield lambda data: data.examples.attributes) or self.attributes
        yield from super().fit_space(purpose, targets)

    def training_vectors(self, data: TrainingData) -> Vectors:
        examples: LabelledVectors = data.examples
        own, every = examples.attributes, self.attributes
        if own is None or every is None or own is every:
            return examples.vectors
        return data.encoded(every, lambda: every.renumbered(examples.vectors, own))

    def summarise(self, *counts: str) -> None:
        if self.attributes:
            counts += (counted(len(self.attributes.values), "categorical attribute"),)
        super().summarise(*counts)

    def groups(self) -> Indices | None:
        """Return each feature's attribute."""
        return self.attributes.columns_of(self.features.ids) if self.attributes else None

    def vectors(self, inputs: Iterable[Any]) -> Vectors:
        if self.attributes is None or isinstance(inputs, Vectors):
            return super().vectors(inputs)
        inputs = list(inputs)
        # The examples that `read_examples` gives are vectors already.
        if inputs and isinstance(inputs[0], Mapping):
            return super().vectors(inputs)
        return self.attributes.vectors_in_memory(inputs)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.decide(self.vectors(inputs), w, pool)[0].tolist()

    def predict_least_loss(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.least_loss(*self._weigh(self.vectors(inputs), w, pool)).tolist()

    def marginals(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        best, probabilities = self._weigh(self.vectors(inputs), w, pool)
        return [dict(zip(best.names, row, strict=False)) for row in probabilities.tolist()]

    def n_best(self, inputs: Iterable[Any], w: Floats, pool: Pool, k: int) -> list[Any]:
        return _ranked(*self.decide(self.vectors(inputs), w, pool), k)

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        given: set[str] = set()
        for vectors, answers, render in self._batches(source):
            given.update(answers)
            found, scores = self.decide(vectors, w, pool)
            if decoding.n_best:
                yield render(self._listed(_ranked(found, scores, decoding.n_best)), None)
                continue
            probabilities = self._probabilities(scores) if decoding.needs_probabilities else None
            if decoding.least_loss and probabilities is not None:
                found = self.least_loss(found, probabilities)
            shown = None if self.attributes else scores
            yield render(found, probabilities if decoding.marginals else shown)
        self.known_labels().warn_of_unseen(given, source.name)

    @property
    def label_column(self) -> tuple[int, int] | None:
        n_inputs = len(self.attributes.values) if self.attributes else 0
        return (n_inputs, n_inputs + 1) if n_inputs else None

    def read_validation(self, source: Source, pool: Pool) -> Examples:
        """The training file's categories stay in force."""
        if not self.attributes:
            return labelled_vectors(source, read_classes(source, pool))
        table = read_table(source)[0]
        assert isinstance(table.tokens, Coded)
        return list(zip(table.tokens.tolist(), table.labels.tolist(), strict=True))

    def strata(self, examples: Examples) -> Indices:
        """The classes, numbered in the order of their lines."""
        labels = sides(examples, labels_in_memory)[1]
        key = Labels([], numeric=True).key
        return Coded.of(map(key, labels.names)).codes[labels.codes].astype(np.int64)

    def feature_names(self) -> Names:
        if not self.attributes:
            return super().feature_names()
        columns = enumerate(self.attributes.values)
        every = [f"{column}={value}" for column, values in columns for value in values]
        # A damaged model may have ids that its attributes lack.
        ids = self.features.ids.tolist()
        return Listed([every[id_ - 1] if 0 < id_ <= len(every) else str(id_) for id_ in ids])

    def get_state(self) -> dict[str, Any]:
        return {"attributes": self.attributes and self.attributes.values, **super().get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        values = state.get("attributes")
        self.attributes = Attributes(list(map(stored.strings, values))) if values else None
        super().set_state(state)

    def _listed(self, lists: Iterable[Scored]) -> Coded:
        """Spell out each list, to be written in the place of a label."""
        return Coded.of(map(format_columns if self.attributes else format_pairs, lists))

    def _weigh(self, vectors: Vectors, w: Floats, pool: Pool) -> tuple[Coded, Floats]:
        best, scores = self.decide(vectors, w, pool)
        return best, self._probabilities(scores)

    def _probabilities(self, scores: Floats) -> Floats:
        shares = self.log_shares(scores)
        shares = np.exp(shares - shares.max(axis=1, keepdims=True))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _batches(
        self, source: Source
    ) -> Iterator[tuple[Vectors, list[str], Callable[[Coded, Floats | None], bytes]]]:
        if self.attributes:
            for batch in self.attributes.read_batches(source, self.known_labels()):
                assert isinstance(batch.tokens, Coded)
                yield self.attributes.vectors(batch.tokens), batch.answers, batch.render
            return
        require_format(source, ("svmlight", "svmhmm"))
        for lines in self.read_test(source):
            labels = svmlight.without_placeholders(lines).labels
            svmlight.check_classes(source, labels, lines.numbers, required=False)
            yield lines.vectors, lines.labels.names, format_labels


def _categorical(table: Coded, labels: Coded) -> LabelledVectors:
    own = Attributes.of(table)
    return LabelledVectors(own.vectors(table), labels, np.ones(len(labels)), attributes=own)


def _ranked(best: Coded, scores: Floats, k: int) -> list[Scored]:
    """Ties keep the order of the classes."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, : min(k, scores.shape[1])]
    rows = zip(order.tolist(), np.take_along_axis(scores, order, axis=1).tolist(), strict=True)
    return [[(best.names[code], score) for code, score in zip(*row, strict=True)] for row in rows]
