"""Measures for tag sequences, with conlleval's chunk F1."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Confusion
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.evaluation import Counts, Evaluation
from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.metrics.chunk_tags import ChunkTags, chunk_tags_of, tag_pairs
from svmstruct_py.metrics.classes import count_labels

log = logging.getLogger(__name__)


def score_sequences(
    names: Sequence[str], gold: Codes, predicted: Codes, starts: Indices, strict: bool
) -> Evaluation:
    """With `strict`, only chunks that are well formed in the gold tags' scheme count."""
    wrong_so_far = np.concatenate([[0], np.cumsum(gold != predicted)])
    measures = {
        "accuracy": float(np.mean(gold == predicted)),
        "sequence_accuracy": float(np.mean(np.diff(wrong_so_far[starts]) == 0)),
    }
    labels = count_labels(names, gold, predicted)
    chart = partial(Confusion.of, names, gold, predicted)
    if (tags := chunk_tags_of(names, tag_pairs(gold, starts, len(names)))) is None:
        if strict:
            raise UsageError(Message("{strict} applies to chunk tags, such as B-NP, I-NP and O."))
        return Evaluation(measures, [labels], chart=chart)

    chunks = _count_chunks(tags, gold, predicted, starts, strict)
    total = chunks.total()
    measures["precision"] = total.precision().item()
    measures["recall"] = total.recall().item()
    measures["f1"] = total.f1().item()
    if total.gold.item() and measures["f1"] < 0.05 and measures["accuracy"] > 0.5:
        log.warning(
            "%s",
            Message(
                "chunk F1 is near zero although accuracy is high. The model may predict "
                "O almost everywhere (try a larger {c}), or the two files may use "
                "different tags."
            ),
        )
    return Evaluation(measures, [labels, chunks], chart=chart)


def _count_chunks(
    tags: ChunkTags, gold: Codes, predicted: Codes, starts: Indices, strict: bool
) -> Counts:
    scheme = tags.best_scheme(tag_pairs(gold, starts, tags.boundary))[0] if strict else None
    true, found = (tags.chunks(codes, starts, scheme) for codes in (gold, predicted))
    _, in_true, in_found = np.intersect1d(true[:, 0], found[:, 0], return_indices=True)
    correct = true[in_true][(true[in_true] == found[in_found]).all(axis=1)]
    size = len(tags.kind_names)
    counts = (np.bincount(chunks[:, 2], minlength=size) for chunks in (true, found, correct))
    return Counts("chunk", [name or "(any)" for name in tags.kind_names], *counts)
