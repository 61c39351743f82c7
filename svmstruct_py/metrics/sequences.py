"""Measures for tag sequences, with conlleval's chunk F1."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Confusion
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.evaluation import ByExample, Counts, Evaluation, Mistake
from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.metrics.chunk_tags import ChunkTags, chunk_tags_of, tag_pairs
from svmstruct_py.metrics.classes import confusions, count_labels, wrong_labels
from svmstruct_py.metrics.spans import precision_and_recall, wrong_spans

log = logging.getLogger(__name__)

# Gives the text from one token up to another.
Quote = Callable[[int, int], str | None]


def score_sequences(
    names: Sequence[str],
    gold: Codes,
    predicted: Codes,
    starts: Indices,
    strict: bool,
    quote: Quote | None = None,
) -> Evaluation:
    """With `strict`, only chunks that are well formed in the gold tags' scheme count."""
    labels, lengths = (names, gold, predicted), np.diff(starts)
    n_wrong = _by_sequence(np.flatnonzero(gold != predicted), starts)
    tables, chunks = [count_labels(*labels)], None
    if tags := chunk_tags_of(names, pairs := tag_pairs(gold, starts, len(names))):
        chunks = Chunks(
            tags, gold, predicted, starts, tags.best_scheme(pairs)[0] if strict else None
        )
        tables.append(chunks.counts())
    elif strict:
        raise UsageError(Message("{strict} applies to chunk tags, such as B-NP, I-NP and O."))

    def measures(times: Indices) -> dict[str, float]:
        return {
            "accuracy": float(times @ (lengths - n_wrong) / max(times @ lengths, 1)),
            "sequence_accuracy": float(np.average(n_wrong == 0, weights=times)),
        } | (precision_and_recall(*(chunks.sizes @ times).tolist()) if chunks else {})

    def mistakes() -> Iterator[Mistake]:
        tokens = ((row, row + 1, truth, found) for row, truth, found, _ in wrong_labels(*labels))
        for first, end, truth, found in chunks.wrong() if chunks else tokens:
            yield Mistake(first, truth, found, quote(first, end) if quote else None)

    evaluation = Evaluation.of(
        ByExample(starts, measures, mistakes),
        tables,
        chart=partial(Confusion.of, *labels),
        confusions=partial(confusions, *labels),
    )
    scores = evaluation.measures
    if chunks and len(chunks.true) and scores["f1"] < 0.05 and scores["accuracy"] > 0.5:
        log.warning(
            "%s",
            Message(
                "chunk F1 is near zero although accuracy is high. The model may predict "
                "O almost everywhere (try a larger {c}), or the two files may use "
                "different tags."
            ),
        )
    return evaluation


class Chunks:
    """The true, the predicted and the correct chunks. `sizes` counts each kind by sequence."""

    def __init__(
        self, tags: ChunkTags, gold: Codes, predicted: Codes, starts: Indices, scheme: str | None
    ) -> None:
        self.names = [name or "(any)" for name in tags.kind_names]
        true, found = (tags.chunks(codes, starts, scheme) for codes in (gold, predicted))
        _, in_true, in_found = np.intersect1d(true[:, 0], found[:, 0], return_indices=True)
        correct = true[in_true][(true[in_true] == found[in_found]).all(axis=1)]
        self.true, self.sides = true, (true, found, correct)
        self.sizes = np.array([_by_sequence(side[:, 0], starts) for side in self.sides])

    def counts(self) -> Counts:
        counts = (np.bincount(side[:, 2], minlength=len(self.names)) for side in self.sides)
        return Counts("chunk", self.names, *counts)

    def wrong(self) -> Iterator[tuple[int, int, str | None, str | None]]:
        true, found = (
            Counter((self.names[kind], first, last + 1) for first, last, kind in side.tolist())
            for side in self.sides[:2]
        )
        return wrong_spans(true, found)


def _by_sequence(tokens: Indices, starts: Indices) -> Indices:
    """Count these tokens, which ascend, in each sequence."""
    return np.diff(np.searchsorted(tokens, starts))
