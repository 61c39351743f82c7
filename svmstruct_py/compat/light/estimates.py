"""Which training examples a classifier would get wrong, had it not seen them."""

from dataclasses import replace

import numpy as np

from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Fit
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.kernels.points import Points
from svmstruct_py.features.kernels.kernel import Kernel
from svmstruct_py.problems.vector.inequalities import Hinges, Inequalities
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve


def distances_from_origin(rows: FeatureRows, kernel: Kernel, stated: Inequalities) -> Floats:
    """Return how far each inequality's vector lies from the image of 0, in the kernel's space."""
    indptr, indices, values = rows.arrays()
    points = Points(
        FeatureRows(np.append(indptr, indptr[-1]), indices, values, rows.n_features), kernel
    )
    diagonal, lines = points.diagonal(), np.arange(rows.n_rows)
    with_origin = points.between(np.full(rows.n_rows, rows.n_rows), lines)
    first, second = lines if stated.first is None else stated.first, stated.second
    squares = diagonal[first] - 2 * with_origin[first] + diagonal[-1]
    if second is not None:
        squares += diagonal[second] + 2 * with_origin[second] - 2 * points.between(first, second)
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def xi_alpha_errors(alphas: Floats, slacks: Floats, radius: float, rho: float) -> Mask:
    """An estimate with no retraining (Joachims 2000). With ρ = 2 it misses no error."""
    return np.asarray(rho * alphas * radius**2 + slacks >= 1)


def leave_one_out_errors(
    hinges: Hinges, inequalities: Inequalities, fit: Fit, plan: Plan, pool: Pool
) -> Mask:
    """Train without each example in turn. A score of 0 is an error.

    Leaving out an example changes nothing if its α is 0, and cannot put it right if it is
    wrong. Nor can it move the score by more than α K(x, x), or, with a free bias and an α off
    its bounds, by more than 4 α max K(x, x) (Joachims 2000).
    """
    assert fit.alphas is not None
    alphas, margins = fit.alphas, inequalities.signs * fit.scores
    task = hinges.task(inequalities)
    assert task.margins is not None
    lengths = task.margins.squared_lengths(task.matrix)
    reach = alphas * (lengths + hinges.bias**2)
    if hinges.free:
        is_stable = np.count_nonzero((alphas > 0) & ~fit.bounded) > 1
        reach = np.where(alphas > 0, 4 * alphas * lengths.max() if is_stable else np.inf, 0)
    errors = margins <= 0
    doubtful = np.flatnonzero(~errors & (alphas > 0) & ((reach >= margins) | (not task.convex)))

    def is_error(example: int) -> bool:
        costs = np.where(np.arange(len(alphas)) == example, 0, inequalities.costs)
        without = hinges.task(replace(inequalities, costs=costs), alphas)
        found = solve(without, plan, pool if task.matrix else Pool(1)).fit
        assert found is not None
        return bool(inequalities.signs[example] * found.scores[example] <= 0)

    errors[doubtful] = list((map if task.matrix else pool.map)(is_error, doubtful.tolist()))
    return errors
