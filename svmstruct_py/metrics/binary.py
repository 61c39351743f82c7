"""Measures for two classes. A measure with nothing to count is 0."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from svmstruct_py.core.charts import Curve, Curves
from svmstruct_py.core.evaluation import ByExample, Counts, Evaluation
from svmstruct_py.core.labels import Label
from svmstruct_py.core.orderings import Ordering
from svmstruct_py.core.problem import MEAN_LOSS
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.vector.table_loss import Quantification
from svmstruct_py.metrics.classes import confusions, count_labels, wrong_labels

ROLES = "negative", "positive"


@dataclass(eq=False, repr=False)
class Outcomes:
    """`truth` and `predicted` mark the positives. A class that never occurs has no name."""

    negative: Label | None
    positive: Label | None
    truth: Mask
    predicted: Mask
    scores: Floats


def score_binary(
    outcomes: Outcomes, beta: float | None, k: int | None, loss: str | None = None
) -> Evaluation:
    """Ties in score count as they would on average in a random order, except in AP.

    `loss` names a quantification loss to give too.
    """
    own = outcomes.negative, outcomes.positive
    names = [role if name is None else str(name) for name, role in zip(own, ROLES, strict=True)]
    truth, predicted = outcomes.truth.astype(np.int32), outcomes.predicted.astype(np.int32)
    labels, order = (names, truth, predicted), np.argsort(-outcomes.scores, kind="stable")

    def measures(times: Indices) -> dict[str, Any]:
        rows, counts = np.repeat(order, times[order]), count_labels(*labels, times)
        found = _measures(counts, truth[rows].astype(np.float64), outcomes.scores[rows], beta, k)
        if loss:
            (n_negatives, n_positives), (fp, fn) = counts.gold, counts.gold - counts.correct
            table = Quantification(n_positives, n_negatives, loss, beta or 1.0)
            found[MEAN_LOSS] = table.value(fn, fp)
        return found

    return Evaluation.of(
        ByExample(np.arange(len(truth) + 1), measures, partial(wrong_labels, *labels)),
        [counts := replace(count_labels(*labels), roles=ROLES)],
        {"lift", MEAN_LOSS},
        chart=partial(_curve, outcomes, counts),
        confusions=partial(confusions, *labels),
    )


def _measures(
    counts: Counts, truth: Floats, scores: Floats, beta: float | None, k: int | None
) -> dict[str, Any]:
    (n_negatives, n_positives), n_predicted = counts.gold.tolist(), counts.predicted[1]
    ordering = Ordering.of(scores, np.array([0, n := len(truth)]))

    def hits(depth: int) -> float:
        return float(ordering.discounted(truth, np.ones(depth))[0])

    rows_below = ordering.discounted(truth, np.arange(n - 1.0, -1, -1))[0]
    right_pairs = rows_below - n_positives * (n_positives - 1) / 2
    measures = {
        "accuracy": counts.correct.sum() / n,
        "precision": counts.precision()[1],
        "recall": counts.recall()[1],
        "f1": counts.f1()[1],
        "prbep": hits(n_positives) / max(n_positives, 1),
        "roc_area": right_pairs / (n_positives * n_negatives) if n_positives * n_negatives else 0,
        "average_precision": ordering.average_precision(truth)[0],
    }
    if beta is not None:
        weight = beta**2 * n_positives + n_predicted
        measures["f_beta"] = (1 + beta**2) * counts.correct[1] / (weight or 1)
    if k is not None:
        measures["precision_at_k"] = hits(k) / k
        measures["recall_at_k"] = hits(k) / max(n_positives, 1)
        measures["lift"] = measures["recall_at_k"] * n / k
    return measures


def _curve(outcomes: Outcomes, counts: Counts) -> Curves:
    curve = Curve.of(counts.captions[1], outcomes.truth, outcomes.scores)
    decision = float(counts.recall()[1]), float(counts.precision()[1])
    return Curves("Precision and recall", [curve], decision, float(outcomes.truth.mean()))
