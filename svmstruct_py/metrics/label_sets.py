"""Measures for a set of labels an example."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from svmstruct_py.core.charts import Chart, Curve, Curves
from svmstruct_py.core.evaluation import ByExample, Counts, Evaluation, Mistake
from svmstruct_py.core.labels import Labels
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.datasets.label_scores import read_label_scores
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.metrics.classes import macro_f1

MOST_CURVES = 6
DEPTHS = 1, 3, 5


def precisions_at(is_true: Mask, is_whole: bool) -> dict[str, Floats]:
    """`is_true` is by example and rank. Ranks beyond a list that `is_whole` count as wrong."""
    depths = [k for k in DEPTHS if is_whole or k <= is_true.shape[1]]
    return {f"precision_at_{k}": is_true[:, :k].sum(axis=1) / k for k in depths}


def score_label_sets(
    names: Sequence[str],
    gold: Mask,
    predicted: Mask,
    n_labels: int,
    predictions: Source | None = None,
    trained: Labels | None = None,
    more: Mapping[str, Floats] | None = None,
) -> Evaluation:
    """The masks have the labels that occur; `n_labels` also counts those that never do.

    The chart takes its scores from `predictions`. They belong to the labels `trained`, if known.
    `more` has further measures, by example.
    """
    cells = [np.nonzero(mask) for mask in (gold, predicted, gold & predicted)]
    n_true, n_found, n_both = (np.bincount(rows, minlength=len(gold)) for rows, _ in cells)
    n_wrong = n_true + n_found - 2 * n_both
    example_f1 = 1 - n_wrong / np.maximum(n_true + n_found, 1)

    def count(times: Indices) -> Counts:
        sums = (np.bincount(labels, times[rows], len(names)) for rows, labels in cells)
        return Counts("label", names, *(each.astype(np.int64) for each in sums))

    def measures(times: Indices) -> dict[str, Any]:
        counts, mean = count(times), partial(np.average, weights=times)
        return {
            "hamming_loss": mean(n_wrong) / max(n_labels, 1),
            "subset_accuracy": mean(n_wrong == 0),
            "micro_f1": counts.total().f1()[0],
            "macro_f1": macro_f1(counts),
            "example_f1": mean(example_f1),
        } | {name: mean(values) for name, values in (more or {}).items()}

    def mistakes() -> Iterator[Mistake]:
        for row in np.flatnonzero(n_wrong).tolist():
            truth, found = (list(compress(names, mask[row])) for mask in (gold, predicted))
            yield Mistake(row, truth, found)

    counts = count(np.ones(len(gold), np.int64))
    chart = partial(_chart, counts, gold, predicted, predictions, trained)
    examples = ByExample(np.arange(len(gold) + 1), measures, mistakes)
    return Evaluation.of(examples, [counts], chart=chart)


def _chart(
    counts: Counts, gold: Mask, predicted: Mask, source: Source | None, trained: Labels | None
) -> Chart:
    """Curves need a file that can be read again, and to know whose each score is."""
    if not source or source.path == "-" or not os.path.isfile(source) or not gold.any():
        return counts.bars()
    scores = read_label_scores(Source(source.path, source._encoding))
    labels = trained or Labels(counts.names, numeric=True)
    if scores.shape != (len(gold), len(labels)):
        return counts.bars()
    if not (
        trained or predicted.any(axis=0).all() or (predicted == (scores > 0))[scores != 0].all()
    ):
        return counts.bars()

    columns = labels.encode(Coded.of(counts.names))
    truth = np.zeros(scores.shape, bool)
    truth[:, columns[columns >= 0]] = gold[:, columns >= 0]
    pooled = Curve.of("all labels together", truth.ravel(), scores.ravel())
    # No threshold finds a label that the model lacks.
    curves = [replace(pooled, recall=pooled.recall * truth.sum() / gold.sum())]
    for code in np.argsort(-counts.gold, kind="stable"):
        if columns[code] >= 0 and counts.gold[code] and len(curves) <= MOST_CURVES:
            curves.append(Curve.of(counts.names[code], gold[:, code], scores[:, columns[code]]))
    total = counts.total()
    decision = total.recall().item(), total.precision().item()
    return Curves("Precision and recall, with the commonest labels", curves, decision)
