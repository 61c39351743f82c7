"""What binary and multiclass share: one class for each vector, or for each row of a table."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmstruct_py.core.calibration import Scored as HeldOut
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Decoding
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import format_labels
from svmstruct_py.data_formats.datasets.n_best import Scored, format_pairs, ranked
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.datasets.table_predictions import PROBABILITY, SCORE
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.problems.base import require_format
from svmstruct_py.problems.vector.calibrated import CalibratedVectors
from svmstruct_py.problems.vector.copies import refuse_copies
from svmstruct_py.problems.vector.examples import (
    LabelledVectors,
    labelled_vectors,
    refuse_title,
    sides,
)
from svmstruct_py.problems.vector.lines import read_lines
from svmstruct_py.problems.vector.tables import answers, files
from svmstruct_py.problems.vector.tables.batch import Batch
from svmstruct_py.problems.vector.tables.roles import Target
from svmstruct_py.problems.vector.tables.schema import LABEL, Schema
from svmstruct_py.problems.vector.tables.scoring import spelled_as

SCORES_A_RUN = 1 << 20


def read_classes(source: Source, pool: Pool) -> svmlight.Lines:
    """Read a file in which every line has one class."""
    lines = read_lines(source, pool.map)
    svmlight.check_classes(source, lines.labels, lines.numbers, required=True)
    refuse_title(source, lines)
    return lines


class Classifier(CalibratedVectors[Any, Label]):
    target = Target.CLASS

    @abstractmethod
    def known_labels(self) -> Labels: ...

    @abstractmethod
    def decide(self, vectors: Vectors, w: Floats, pool: Pool) -> tuple[Coded, Floats]:
        """Return the best classes, and the scores to write."""

    @abstractmethod
    def log_shares(self, scores: Floats) -> Floats:
        """Return the log-probabilities of the classes that `decide` names, plus any constant."""

    @abstractmethod
    def truth_of(self, labels: Coded) -> Mask:
        """Mark the score of each label, in a table like that of `decide`."""

    def least_loss(self, best: Coded, probabilities: Floats) -> Coded:
        if not self.calibration:
            return best
        return Coded(probabilities.argmax(axis=1).astype(np.int32), best.names)

    def logits(self, scores: Floats) -> Floats:
        return self.calibration.logits(scores) if self.calibration else scores

    def calibration_strata(self, examples: Examples) -> Indices:
        """A line of cost 0 is left out, unless its class has no other."""
        strata, costs = self.strata(examples), LabelledVectors.of(examples).costs
        if len(self.known_labels()) < 2:
            return np.full(len(strata), -1)
        return np.where((costs == 0) & np.isin(strata, strata[costs > 0]), -1, strata)

    def scored(self, examples: Examples, w: Any, pool: Pool, like: Any) -> HeldOut:
        own = LabelledVectors.of(examples)
        scores = self.decide(own.vectors, w, pool)[1]
        return HeldOut(scores, self.truth_of(own.labels), own.costs[:, None] * np.ones_like(scores))

    def score_names(self) -> list[Label]:
        """Return the class that each of `decide`'s scores is for."""
        return self.known_labels().names

    def read_vectors(self, source: Source, pool: Pool) -> LabelledVectors:
        return labelled_vectors(source, read_classes(source, pool))

    def of_table(self, table: Table, schema: Schema) -> LabelledVectors:
        refuse_copies(table, schema, labels := answers.classes(table, schema.names(LABEL)[0]))
        return LabelledVectors.of_table(table, schema, labels)

    def dataset(self, examples: Examples) -> LabelledVectors:
        return LabelledVectors.of(examples)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.best(self.vectors(inputs), w, pool).tolist()

    def best(self, vectors: Vectors, w: Floats, pool: Pool) -> Coded:
        found = [self.decide(run, w, pool)[0] for run in self._runs(vectors)]
        return Coded(np.concatenate([each.codes for each in found]), found[0].names)

    def predict_least_loss(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.least_loss(*self._weigh(self.vectors(inputs), w, pool)).tolist()

    def marginals(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        best, probabilities = self._weigh(self.vectors(inputs), w, pool)
        return [dict(zip(best.names, row, strict=False)) for row in probabilities.tolist()]

    def n_best(self, inputs: Iterable[Any], w: Floats, pool: Pool, k: int) -> list[Any]:
        decided = (self.decide(run, w, pool) for run in self._runs(self.vectors(inputs)))
        return [each for best, scores in decided for each in ranked(best.names, scores, k)]

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        given: set[str] = set()
        for vectors, batch in self._batches(source, given):
            found, scores = self.decide(vectors, w, pool)
            if decoding.n_best:
                yield self._format_lists(batch, ranked(found.names, scores, decoding.n_best))
                continue
            probabilities = self._probabilities(scores) if decoding.needs_probabilities else None
            if decoding.least_loss and probabilities is not None:
                found = self.least_loss(found, probabilities)
            shares = probabilities if decoding.marginals else None
            if batch is None:
                yield format_labels(found, scores if shares is None else shares)
            elif shares is None:
                yield batch.format_classes(found, SCORE, self.score_names(), scores)
            else:
                yield batch.format_classes(found, PROBABILITY, found.names, shares)
        self.known_labels().warn_of_unseen(given, source.name)

    def repeats_lines(self, source: Source) -> bool:
        return bool(self.schema and files.expected_for(source, self.schema).spaced)

    @property
    def label_column(self) -> tuple[int, int] | None:
        if not (self.schema and self.schema.spaced) or self.schema.named:
            return None
        return int(self.schema.names(LABEL)[0]), len(self.schema.fields)

    def strata(self, examples: Examples) -> Indices:
        """The classes, numbered in the order of their lines."""
        labels = sides(examples, labels_in_memory)[1]
        key = Labels([], numeric=True).key
        return Coded.of(map(key, labels.names)).codes[labels.codes].astype(np.int64)

    def _format_lists(self, batch: Batch | None, lists: list[Scored]) -> bytes:
        if batch is None:
            return format_labels(Coded.of(map(format_pairs, lists)))
        return batch.format_lists(lists)

    def _weigh(self, vectors: Vectors, w: Floats, pool: Pool) -> tuple[Coded, Floats]:
        best, scores = self.decide(vectors, w, pool)
        return best, self._probabilities(scores)

    def _probabilities(self, scores: Floats) -> Floats:
        shares = self.log_shares(self.logits(scores))
        shares = np.exp(shares - shares.max(axis=1, keepdims=True))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _batches(self, source: Source, given: set[str]) -> Iterator[tuple[Vectors, Batch | None]]:
        """Add the file's own labels to `given`, which serve only for a warning."""
        if self.schema:
            for batch in files.read_test(source, self.schema, known := self.known_labels()):
                given.update(map(str, spelled_as(known.names, batch.answers())))
                yield batch.vectors, batch
            return
        require_format(source, self.formats())
        for lines in self.read_test(source):
            labels = svmlight.without_placeholders(lines).labels
            svmlight.check_classes(source, labels, lines.numbers, required=False)
            given.update(lines.labels.names)
            yield from ((run, None) for run in self._runs(lines.vectors))

    def _runs(self, vectors: Vectors) -> Iterator[Vectors]:
        """Part the vectors into one run or more, whose scores stay small with many classes."""
        n, step = len(vectors), SCORES_A_RUN // self.layout()[0] + 1
        for first in range(0, n or 1, step):
            yield replace(vectors.slice(first, min(first + step, n)), width=vectors.width)
