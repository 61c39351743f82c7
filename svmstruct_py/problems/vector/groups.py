"""Inputs in memory that are each several vectors, such as queries and bags."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets.frames import is_frame
from svmstruct_py.data_formats.records import Vectors, offsets_of
from svmstruct_py.features.ids import is_matrix, vectors_in_memory

Convert = Callable[[Iterable[Any]], Vectors]


def groups_in_memory(
    inputs: Iterable[Any], noun: str, convert: Convert = vectors_in_memory
) -> tuple[Vectors, Indices]:
    """Return all the vectors, and where each input's start."""
    try:
        groups = [each.to_numpy() if is_frame(each) else each for each in inputs]
        if all(map(is_matrix, groups)) and len({each.shape[1] for each in groups}) == 1:
            rows: Any = np.concatenate(groups)
        else:
            groups = list(map(list, groups))
            rows = [vector for each in groups for vector in each]
    except TypeError:
        raise InputError(f"a {noun} must be a list of vectors.") from None
    return convert(rows), offsets_of(list(map(len, groups)))
