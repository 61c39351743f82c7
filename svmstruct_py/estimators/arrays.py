"""From scikit-learn's matrices, weights and classes to the problems' records, and back."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.data_formats.records import Coded, Vectors, offsets_of
from svmstruct_py.estimators.errors import DataError
from svmstruct_py.features.ids import LARGEST_VALUE, FeatureIds

# For scikit-learn's validation of a matrix of features.
MATRIX = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def as_vectors(matrix: Any) -> Vectors:
    """Column j has the id j + 1. Zeros are left out, so dense and sparse input train alike."""
    if sparse.issparse(matrix):
        if not (matrix.has_canonical_format and matrix.data.all()):
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        indptr, values = matrix.indptr.astype(np.int64), matrix.data
        ids = np.add(matrix.indices, 1, dtype=np.int64)
    else:
        filled = matrix != 0
        indptr, values = offsets_of(np.count_nonzero(filled, axis=1)), matrix[filled]
        ids = np.broadcast_to(np.arange(1, matrix.shape[1] + 1), matrix.shape)[filled]
    low, high = values.min(initial=1), values.max(initial=1)
    if not -LARGEST_VALUE <= low <= high <= LARGEST_VALUE:
        raise DataError("feature values must be finite and at most 3.4e38.")
    values = None if low == high == 1 else np.ascontiguousarray(values, np.float64)
    return Vectors(indptr, ids.astype(np.int64, copy=False), values)


def by_column(features: FeatureIds, w: Floats, width: int, n_columns: int) -> Floats:
    """Return the table that w starts with as (width, columns), with 0 for unused columns."""
    table = np.zeros((width, n_columns))
    table[:, features.ids - 1] = w[: len(features) * width].reshape(-1, width).T
    return table


def as_weights(sample_weight: Any, n_samples: int) -> Floats:
    weights = 1.0 if sample_weight is None else sample_weight
    if np.isscalar(weights):
        weights = np.full(n_samples, weights)
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_samples,):
        raise DataError(f"sample_weight has the shape {weights.shape}, not ({n_samples},).")
    if weights.min() < 0 or not weights.any():
        raise DataError("sample weights must be 0 or more, and not all zero.")
    return np.array(weights)


def names_for(classes: Collection[Any]) -> list[Label]:
    """Return the model's labels: the classes, or their places if a model cannot tell them apart."""
    try:
        names = labels_in_memory(classes).names
    except InputError:
        names = []
    return names if len(Labels(names, numeric=True)) == len(classes) else list(range(len(classes)))


def places_among(labels: Labels, classes: Collection[Any]) -> Codes:
    """Return the number that the model has for each class."""
    return labels.encode(Coded.of(names_for(classes)))
