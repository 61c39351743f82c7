"""scikit-learn's measures over the tokens of sequences, under sklearn-crfsuite's names."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from sklearn import metrics

Tagged = Iterable[Iterable[Any]]


def flat_accuracy_score(y_true: Tagged, y_pred: Tagged) -> Any:
    return metrics.accuracy_score(*_flat(y_true, y_pred))


def flat_precision_score(y_true: Tagged, y_pred: Tagged, **options: Any) -> Any:
    return metrics.precision_score(*_flat(y_true, y_pred), **options)


def flat_recall_score(y_true: Tagged, y_pred: Tagged, **options: Any) -> Any:
    return metrics.recall_score(*_flat(y_true, y_pred), **options)


def flat_f1_score(y_true: Tagged, y_pred: Tagged, **options: Any) -> Any:
    return metrics.f1_score(*_flat(y_true, y_pred), **options)


def flat_fbeta_score(y_true: Tagged, y_pred: Tagged, beta: float, **options: Any) -> Any:
    return metrics.fbeta_score(*_flat(y_true, y_pred), beta=beta, **options)


def flat_classification_report(
    y_true: Tagged, y_pred: Tagged, labels: Any = None, **options: Any
) -> Any:
    return metrics.classification_report(*_flat(y_true, y_pred), labels=labels, **options)


def sequence_accuracy_score(y_true: Tagged, y_pred: Tagged) -> float:
    """Return the share of sequences that are wholly right, or 0 of none."""
    are_right = [list(a) == list(b) for a, b in zip(y_true, y_pred, strict=True)]
    return sum(are_right) / max(len(are_right), 1)


def _flat(*sides: Tagged) -> list[list[Any]]:
    return [list(chain.from_iterable(side)) for side in sides]
