"""What each wrong label costs, and the form in which a search by levels needs that."""

import numpy as np

from svmstruct_py.core.errors import UsageError
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.data_formats.errors import Message

MOST_STEPS = 100


def in_steps(costs: Floats) -> Codes:
    """Return the costs as multiples of the largest unit that divides them all."""
    shares = costs / (costs.max() or 1)
    distinct = np.unique(shares)
    for largest in range(1, MOST_STEPS + 1):
        if np.allclose(distinct * largest, np.rint(distinct * largest), rtol=1e-12, atol=0):
            return np.asarray(np.rint(shares * largest), np.int32)
    raise UsageError(
        Message(
            "with {rescaling:slack} or {squared_slacks}, the costs must be whole "
            "multiples of one unit, and at most {} times it. Round them, or use the "
            "default rescaling.",
            MOST_STEPS,
        )
    )


def typical_cost(costs: Floats) -> float:
    return float(costs[costs > 0].mean()) if costs.any() else 1.0
