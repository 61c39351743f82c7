"""Estimates from the lengths of the examples: the default C, and the ξα errors."""

import numpy as np

from svmstruct_py.core.kernel_matrix import AnyPoints
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.kernels.points import Points
from svmstruct_py.features.kernels.kernel import Kernel
from svmstruct_py.problems.vector.inequalities import Inequalities


def distances_from_origin(rows: FeatureRows, kernel: Kernel, stated: Inequalities) -> Floats:
    """Return how far each inequality's vector lies from the image of 0, in the kernel's space."""
    indptr, indices, values = rows.arrays()
    points = Points(
        FeatureRows(np.append(indptr, indptr[-1]), indices, values, rows.n_features), kernel
    )
    diagonal, lines = points.diagonal(), np.arange(rows.n_rows)
    with_origin = points.between(np.full(rows.n_rows, rows.n_rows), lines)
    return distances(points, stated, with_origin, diagonal[-1])


def distances(
    points: AnyPoints, stated: Inequalities, with_origin: Floats, of_origin: float = 0
) -> Floats:
    """As `distances_from_origin`, given the origin's kernel values with the points and itself."""
    diagonal, second = points.diagonal(), stated.second
    first = np.arange(len(with_origin)) if stated.first is None else stated.first
    squares = diagonal[first] - 2 * with_origin[first] + of_origin
    if second is not None:
        squares += diagonal[second] + 2 * with_origin[second] - 2 * points.between(first, second)
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def xi_alpha_errors(alphas: Floats, slacks: Floats, radius: float, rho: float) -> Mask:
    """An estimate with no retraining (Joachims 2000). With ρ = 2 it misses no error."""
    return np.asarray(rho * alphas * radius**2 + slacks >= 1)
