"""From counts to smoothed log-probabilities: what the generative models share."""

from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import Message

LAPLACE = 1.0


def conditional(counts: Any, heads: Any) -> Floats:
    """Return the logarithm of each count's share among those with its head."""
    return np.asarray(np.log(counts / np.bincount(heads, counts)[heads]), np.float64)


def require_counts(rows: FeatureRows, lines: Indices | None, costs: Floats) -> None:
    if not costs.any():
        raise InputError("every example has cost 0.")
    indptr, _, values = rows.arrays()
    if values is not None and len(negative := np.flatnonzero(values < 0)):
        row = int(np.searchsorted(indptr, negative[0], "right")) - 1
        raise InputError(
            Message(
                "{method:generative} takes values as counts, and {:g} is below 0.",
                values[negative[0]],
            ),
            line=None if lines is None else int(lines[row]),
            hint=Message("Use another {method}."),
        )


def counts_by_class(rows: FeatureRows, classes: Any, n_classes: int, costs: Floats) -> Floats:
    """Return the sum of each class's rows, as (features, classes)."""
    lengths, (features, values) = np.diff(rows.arrays()[0]), rows.entries()
    cells = features.astype(np.int64) * n_classes + np.repeat(classes, lengths)
    counts = np.bincount(cells, values * np.repeat(costs, lengths), rows.n_features * n_classes)
    return np.asarray(counts, np.float64).reshape(-1, n_classes)


def naive_bayes(counts: Floats, smoothing: float, groups: Indices | None = None) -> Floats:
    """Return log P(feature | class). The features of one group exclude each other."""
    n_features, n_classes = counts.shape
    first = np.zeros(n_features, np.int64) if groups is None else groups * n_classes
    heads = np.add.outer(first, np.arange(n_classes))
    return conditional(counts.ravel() + smoothing, heads.ravel()).reshape(counts.shape)


def log_priors(counts: Floats) -> Floats:
    """A class that never occurs counts half as much as the rarest that does."""
    counts = np.where(counts > 0, counts, counts[counts > 0].min() / 2)
    return np.asarray(np.log(counts / counts.sum()))


def log_odds(
    rows: FeatureRows, on: Any, costs: Floats, smoothing: float, groups: Indices | None = None
) -> Floats:
    """Return naive Bayes for a label being on, against off: a weight a feature, then the bias."""
    sides = np.column_stack([costs * ~on, costs * on])
    counts = np.column_stack([rows.combine(np.ascontiguousarray(side)) for side in sides.T])
    table = np.vstack([naive_bayes(counts, smoothing, groups), log_priors(sides.sum(axis=0))])
    if not sides.any(axis=0).all():  # with one side alone, the features tell nothing
        table[:-1] = 0
    return np.asarray(table[:, 1] - table[:, 0])
