"""Which examples a sweep of dual ascent visits, and in what batches."""

import math

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices

WHOLE_SWEEPS = 2
# After those, the chance of a visit is the first, plus the second times the gap over the mean gap.
LEAST_CHANCE, CHANCE_BY_GAP = 0.1, 0.5
GOLDEN = (math.sqrt(5) - 1) / 2


def n_batches_for(n_examples: int) -> int:
    """More batches converge sooner, and larger ones keep more threads busy."""
    return max(int(0.7 * math.sqrt(n_examples)), 32)


def order_of(sweep: int, examples: Indices, gaps: Floats) -> Indices:
    """An example's draws step by the golden ratio, which spaces its visits evenly."""
    if sweep >= WHOLE_SWEEPS and gaps.sum() > 0:
        draws = (np.random.default_rng(0).random(len(gaps)) + GOLDEN * sweep) % 1
        examples = examples[draws < LEAST_CHANCE + CHANCE_BY_GAP * gaps / gaps.mean()]
    return np.random.default_rng(sweep).permutation(examples)


def batch_bounds(sweep: int, n_examples: int, n_batches: int) -> Indices:
    """At first all examples err alike, so the first sweep's batches start small."""
    bounds, size = [0], -(-n_examples // n_batches)
    while (at := bounds[-1]) < n_examples:
        bounds.append(min(at + (size if sweep else min(size, 1 + at // 4)), n_examples))
    return np.array(bounds)
