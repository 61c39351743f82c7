"""Scoring tags or spans, in files or in memory, against true ones that may be partly unknown."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Label, align
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets.n_best import best_under_headings
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.metrics.sequences import Quote, score_sequences
from svmstruct_py.metrics.spans import score_spans
from svmstruct_py.problems.sequence.annotation import Marks, settled_by
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.predictions import outcomes_in_memory, read_outcomes
from svmstruct_py.problems.sequence.screening import warn_of_strays
from svmstruct_py.problems.sequence.texts import spans_to_score


@dataclass(eq=False, repr=False)
class Scorer:
    """`tags` are the model's, if there is one. With `numeric`, 1 and 1.0 are one label."""

    settings: Mapping[str, Any]
    tags: Collection[Label]
    numeric: bool

    def files(self, gold: Source, predictions: Source, layout: Layout) -> Evaluation:
        is_named = bool(self.tags or self.settings["label_column"])
        best = best_under_headings(predictions)
        corpus, found, lines = read_outcomes(gold, best, layout, is_named)
        truth = corpus.annotated(self.settings["annotation"], [*self.tags, *found.names]).labels
        if layout.dialect:
            warn_of_strays(gold, truth, lines)
        return self.coded(truth, found, corpus.starts, corpus.quote).at(lines)

    def outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        if spans := spans_to_score(gold, predicted):
            return score_spans(*spans)
        truth, found, starts = outcomes_in_memory(gold, predicted)
        marks = Marks(truth, starts, tags=[*self.tags, *found.names])
        return self.coded(marks.read(self.settings["annotation"]), found, starts)

    def coded(
        self, gold: Coded, found: Coded, starts: Indices, quote: Quote | None = None
    ) -> Evaluation:
        truth, is_scored = settled_by(gold, found)
        if is_scored is not None and not is_scored.any():
            raise InputError("every true tag is unknown, so there is nothing to score against.")
        labels = align(truth, found, self.numeric)
        return score_sequences(*labels, starts, self.settings["strict"], quote, is_scored)
