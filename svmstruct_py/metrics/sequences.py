"""Measures for tag sequences, with conlleval's chunk F1."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Confusion
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.evaluation import ByExample, Counts, Evaluation, Mistake
from svmstruct_py.cython_ext.base.arrays import Codes, Indices, Mask
from svmstruct_py.data_formats.errors import Message, counted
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
    is_scored: Mask | None = None,
) -> Evaluation:
    """With `strict`, only chunks that are well formed in the gold tags' scheme count.

    A token that is not scored must be right. No chunk counts that has one, or is next to one.
    """
    unknown = np.flatnonzero(~is_scored) if is_scored is not None else np.zeros(0, np.int64)
    labels = names, np.delete(gold, unknown), np.delete(predicted, unknown)
    lengths = np.diff(starts) - _by_sequence(unknown, starts)
    n_wrong = _by_sequence(np.flatnonzero(gold != predicted), starts)
    tables, chunks = [count_labels(*labels)], None
    if tags := chunk_tags_of(names, pairs := tag_pairs(gold, starts, len(names))):
        scheme = tags.best_scheme(pairs)[0] if strict else None
        true, found = (tags.chunks(codes, starts, scheme) for codes in (gold, predicted))
        chunks = Chunks(tags, _apart(true, unknown, starts), _apart(found, unknown, starts), starts)
        tables.append(chunks.counts())
    elif strict:
        raise UsageError(Message("{strict} applies to chunk tags, such as B-NP, I-NP and O."))

    def measures(times: Indices) -> dict[str, float]:
        return {
            "accuracy": float(times @ (lengths - n_wrong) / max(times @ lengths, 1)),
            "sequence_accuracy": float(np.average(n_wrong == 0, weights=times)),
        } | (precision_and_recall(*(chunks.sizes @ times).tolist()) if chunks else {})

    def mistakes() -> Iterator[Mistake]:
        tokens = ((x.row, x.row + 1, *x[1:3]) for x in wrong_labels(names, gold, predicted))
        for first, end, truth, found in chunks.wrong() if chunks else tokens:
            yield Mistake(first, truth, found, quote(first, end) if quote else None)

    note = f"Not scored, since the true tag is unknown: {counted(len(unknown), 'token')}."
    evaluation = Evaluation.of(
        ByExample(starts, measures, mistakes),
        tables,
        note=note if len(unknown) else "",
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

    def __init__(self, tags: ChunkTags, true: Indices, found: Indices, starts: Indices) -> None:
        self.names = [name or "(any)" for name in tags.kind_names]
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


def _apart(chunks: Indices, tokens: Indices, starts: Indices) -> Indices:
    """Return the chunks that neither have nor touch one of these tokens, which ascend."""
    first, end = chunks[:, 0], chunks[:, 1] + 1
    before, after = (~np.isin(places, starts) for places in (first, end))
    is_apart = np.searchsorted(tokens, first - before) == np.searchsorted(tokens, end + after)
    return np.asarray(chunks[is_apart])


def _by_sequence(tokens: Indices, starts: Indices) -> Indices:
    """Count these tokens, which ascend, in each sequence."""
    return np.diff(np.searchsorted(tokens, starts))
