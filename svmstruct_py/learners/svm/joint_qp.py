"""The 1-slack dual:  maximise b·α - ½ αᵀGα  subject to  α >= 0 and Σα <= cap.

`ActiveSet` solves it as a rule. `solve` is slower, and for when that fails.
"""

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.block_qp import solve_block

# quadprog is cubic and has no warm start: 0.1 s at 300 constraints, 3 s at 1,000.
QUADPROG_LIMIT = 400
RIDGE = 1e-11


def solve(gram: Floats, bounds: Floats, alpha: Floats, cap: float, tolerance: float) -> Floats:
    """Improve `alpha` until no constraint's gradient is `tolerance` above an active one's.

    Pairwise steps go first, for about as long as quadprog would take. They crawl
    when the constraints are nearly parallel, and quadprog then takes over.
    """
    size = len(bounds)
    steps = 200 + size * max(size, 40) // 4

    def ascend(start: Floats) -> tuple[Floats, bool]:
        improved, gradient = start.copy(), bounds - _times(gram, start)
        return improved, solve_block(gram, improved, gradient, cap, tolerance, steps)

    alpha, done = ascend(alpha)
    if done or size > QUADPROG_LIMIT or (exact := _quadprog(gram, bounds, alpha, cap)) is None:
        return alpha
    return max(ascend(exact)[0], alpha, key=lambda each: value(gram, bounds, each))


def value(gram: Floats, bounds: Floats, alpha: Floats) -> float:
    return float(np.sum(alpha * (bounds - _times(gram, alpha) / 2)))


def _times(gram: Floats, alpha: Floats) -> Floats:
    product: Floats = np.einsum("ij,j", gram, alpha)
    return product


def _quadprog(gram: Floats, bounds: Floats, alpha: Floats, cap: float) -> Floats | None:
    """Solve on a unit diagonal. G may be singular, so a small ridge pulls towards `alpha`."""
    import quadprog

    size, diagonal = len(bounds), gram.diagonal()
    unit = 1 / np.sqrt(np.where(diagonal > 0, diagonal, diagonal.max() or 1.0))
    total = np.sqrt(np.sum(unit**2))
    try:
        scaled, *_, active = quadprog.solve_qp(
            gram * unit * unit[:, None] + RIDGE * np.eye(size),
            bounds * unit + RIDGE * alpha / unit,
            np.column_stack([np.eye(size), -unit / total]),
            np.append(np.zeros(size), -cap / total),
        )
    except ValueError:  # rounding made the matrix indefinite, or the constraints inconsistent
        return None
    found: Floats = np.maximum(scaled * unit, 0)
    found[active[(active > 0) & (active <= size)] - 1] = 0
    return found * (cap / max(float(found.sum()), cap))
