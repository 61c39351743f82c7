"""Vectors as one array, for the kernels that are given as numbers or as a function."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.records import Items, Vectors
from svmstruct_py.features.ids import LARGEST_VALUE, is_matrix, vectors_in_memory


class Dense(NamedTuple):
    """Column j of `values` has the id j + 1. Sparse vectors may stop short of their length."""

    values: Floats
    at_zero: Floats  # the values with the id 0
    is_whole: bool


def as_dense(inputs: Vectors) -> Dense:
    if isinstance(inputs, Items):
        if (values := as_matrix(inputs.items)) is not None:
            if (
                not -LARGEST_VALUE
                <= values.min(initial=0)
                <= values.max(initial=0)
                <= LARGEST_VALUE
            ):
                raise InputError("the inputs' values must be finite and at most 3.4e38.")
            return Dense(values, np.zeros(len(values)), True)
        inputs = vectors_in_memory(inputs.items)
    n, length = len(inputs), max(inputs.width, int(inputs.ids.max(initial=0)))
    require_memory(4 * n * length, f"{n:,} dense rows of {length:,} values", "")
    values = np.zeros((n, length + 1))
    values[np.arange(n).repeat(np.diff(inputs.indptr)), inputs.ids] = inputs.filled_values()
    return Dense(values[:, 1:], values[:, 0], bool(inputs.width))


def as_matrix(rows: list[Any]) -> Floats | None:
    """Return None unless the rows are numbers, and equally long."""
    if not all(isinstance(row, np.ndarray | list | tuple) for row in rows):
        return None
    try:
        matrix = np.array(rows)
    except ValueError:
        return None
    return matrix.astype(np.float64, copy=False) if is_matrix(matrix) else None


def padded(values: Floats, length: int) -> Floats:
    if values.shape[1] >= length:
        return values
    require_memory(len(values) * length, f"{len(values):,} dense rows of {length:,} values", "")
    return np.pad(values, [(0, 0), (0, length - values.shape[1])])
