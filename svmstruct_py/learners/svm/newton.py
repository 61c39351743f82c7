"""When the coordinate solver turns to an interior-point method, and on which matrix.

Coordinate steps crawl where C is large or the features are badly scaled. Newton's steps do not,
but they need dense arrays: the rows' features, a kernel's factor of low rank, or K itself.
"""

from typing import TYPE_CHECKING

import numpy as np

from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.task import Margins
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

if TYPE_CHECKING:
    from svmstruct_py.learners.svm.interior_point import Curvature

# The size of the largest dense array.
MOST_ENTRIES = 40_000_000
MOST_RANK = 400
# Costs are counted in features read by a coordinate step, and never in seconds, so that a run
# can be repeated. A product within a matrix costs PRODUCT, and a row's share of a step ROW.
STEPS, PRODUCT, ROW = 30, 0.03, 150


def cost(margins: Margins, matrix: KernelMatrix | None, n: int) -> float:
    """Return the work of a whole solve on n rows, or inf if its arrays would be too large."""
    width = min(n, margins.rows.n_features + 1)
    if matrix is not None and n * width > MOST_ENTRIES:
        width = MOST_RANK
    if n * width > MOST_ENTRIES:
        return np.inf
    return STEPS * n * (PRODUCT * width**2 / (3 if width == n else 1) + 5 * width + ROW)


def curvature(margins: Margins, matrix: KernelMatrix | None, used: Indices) -> "Curvature | None":
    """Return K among some rows, or None if it is too large."""
    from scipy import sparse

    from svmstruct_py.learners.svm.interior_point import Features, Gram

    rows, n = margins.rows.take(used), len(used)
    indices, values = rows.entries()
    points, places = np.unique(indices.astype(np.int64), return_inverse=True)
    x = sparse.csr_array((values, places, rows.arrays()[0]), (n, len(points)))
    if matrix is None:
        if rows.n_features >= n:
            return Gram((x @ x.T).toarray() + margins.bias**2, margins.free)
        features = np.zeros((n, rows.n_features))
        features[:, points] = x.toarray()
    else:
        matrix, fits = matrix.columns(points), max(n, len(points)) ** 2 <= MOST_ENTRIES
        most_rank = len(points) if n > 2 * len(points) else min(MOST_RANK, n // 2)
        factor = _factor(matrix, points, min(most_rank, MOST_ENTRIES // max(n, len(points))))
        if factor is None:
            if not fits:
                return None
            return Gram(x @ (x @ matrix.rows(points)).T + margins.bias**2, margins.free)
        features = x @ factor
    return Features(np.column_stack([features, np.full(n, margins.bias)]), margins.free)


def _factor(matrix: KernelMatrix, points: Indices, most_rank: int) -> Floats | None:
    """Return L with LLᵀ = K to rounding, by Cholesky with pivots, if so few columns suffice."""
    left = matrix.sources.diagonal()[points]
    factor, enough = np.zeros((most_rank, len(left))), 1e-14 * left
    for rank in range(most_rank):
        pivot = int(np.argmax(left * (left > enough)))
        if left[pivot] <= enough[pivot]:
            return factor[:rank].T
        row = matrix.rows(points[[pivot]])[0] - factor[:rank, pivot] @ factor[:rank]
        factor[rank] = row / np.sqrt(left[pivot])
        left -= factor[rank] ** 2
        left[pivot] = 0
    return factor.T if (left <= enough).all() else None
