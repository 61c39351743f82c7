"""Measures for a set of labels an example."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Chart, Curve, Curves
from svmstruct_py.core.evaluation import Counts, Evaluation
from svmstruct_py.core.labels import Labels
from svmstruct_py.cython_ext.base.arrays import Mask
from svmstruct_py.data_formats.datasets.label_scores import read_label_scores
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded

MOST_CURVES = 6
DEPTHS = 1, 3, 5


def precisions_at(is_true: Mask, is_whole: bool) -> dict[str, float]:
    """`is_true` is by example and rank. Ranks beyond a list that `is_whole` count as wrong."""
    depths = [k for k in DEPTHS if is_whole or k <= is_true.shape[1]]
    return {f"precision_at_{k}": float(is_true[:, :k].sum() / (k * len(is_true))) for k in depths}


def score_label_sets(
    names: Sequence[str],
    gold: Mask,
    predicted: Mask,
    n_labels: int,
    predictions: Source | None = None,
    trained: Labels | None = None,
) -> Evaluation:
    """The masks have the labels that occur; `n_labels` also counts those that never do.

    The chart takes its scores from `predictions`. They belong to the labels `trained`, if known.
    """
    both, wrong = gold & predicted, gold != predicted
    counts = Counts("label", names, *(mask.sum(axis=0) for mask in (gold, predicted, both)))
    sizes = gold.sum(axis=1) + predicted.sum(axis=1)
    measures = {
        "hamming_loss": wrong.sum() / (len(gold) * max(n_labels, 1)),
        "subset_accuracy": 1 - wrong.any(axis=1).mean(),
        "micro_f1": counts.total().f1()[0],
        "macro_f1": counts.f1().sum() / max(len(names), 1),
        "example_f1": 1 - (wrong.sum(axis=1) / np.maximum(sizes, 1)).mean(),
    }
    measures = {name: float(value) for name, value in measures.items()}
    chart = partial(_chart, counts, gold, predicted, predictions, trained)
    return Evaluation(measures, [counts], chart=chart)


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
