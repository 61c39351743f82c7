"""The columns of the edges' weights, and how much of each a pair of labels has.

Each basis is orthonormal. The objective is thus that of a full table (label, label) for each edge
feature, which under symmetry has two equal halves, as in pystruct.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from svmstruct_py.core.names import Listed, Names, Runs
from svmstruct_py.cython_ext.base.arrays import Codes, Floats

HALF_ROOT = math.sqrt(0.5)
# The first column of two labels. Edges are attractive if its weights are not negative.
SAME = "same"


class Basis(NamedTuple):
    """An edge from the label a to b has `factors[a, b, k]` of the column `columns[a, b, k]`.

    A column's weight times its unit is what an edge gains that is as the column's name says.
    """

    columns: Codes
    factors: Floats
    names: Names
    units: Floats


def basis_for(labels: Listed, is_directed: bool) -> Basis:
    n = len(labels)
    if n == 2:
        return _of_two(labels, is_directed)
    if is_directed:
        columns = np.arange(n * n, dtype=np.int32).reshape(n, n, 1)
        return Basis(columns, np.ones((n, n, 1)), Runs(labels, 2), np.ones(n * n))
    first, second = np.triu_indices(n)
    columns, factors = np.zeros((n, n, 1), np.int32), np.where(np.eye(n), 1, HALF_ROOT)
    columns[first, second, 0] = columns[second, first, 0] = np.arange(len(first))
    pairs = list(zip(first.tolist(), second.tolist(), strict=True))
    names = Listed(
        [f"{labels.names[a]} {labels.names[b]}" for a, b in pairs],
        [frozenset((labels.keys[a], labels.keys[b])) for a, b in pairs],
    )
    return Basis(columns, factors[..., None], names, factors[first, second])


def _of_two(labels: Listed, is_directed: bool) -> Basis:
    """With the labels as -1 and 1: their product, and each of them or their sum."""
    first, second = np.array(list(product((-0.5, 0.5), repeat=2))).T
    ends = {"from": first, "to": second} if is_directed else {"each": (first + second) * HALF_ROOT}
    factors = np.column_stack([2 * first * second, *ends.values()]).reshape(2, 2, -1)
    columns = np.broadcast_to(np.arange(len(ends) + 1, dtype=np.int32), factors.shape)
    names = Listed(
        [SAME, *(f"{end} {labels.names[1]}" for end in ends)],
        [(SAME, *labels.keys), *((end, *labels.keys) for end in ends)],
    )
    return Basis(columns, factors, names, np.array([1, 1, 1] if is_directed else [1, HALF_ROOT]))
