"""From scikit-learn's matrices, weights and classes to the problems' records, and back."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils import check_array

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.estimators.errors import DataError, naming_parameters
from svmstruct_py.features.ids import FeatureIds, vectors_of_matrix

# For scikit-learn's validation of a matrix of features.
MATRIX = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def as_vectors(matrix: Any) -> Vectors:
    with naming_parameters():
        return vectors_of_matrix(matrix)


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
