"""MAP and NDCG as sums over the ways to split a query into better and worse lines.

With a gain for each line, DCG is a sum over the distinct gains: of the step down to the next one,
times the DCG in which the lines with at least that gain count 1. So is the ideal DCG. Hence
1 - NDCG is a weighted mean of its values for the splits, and the mean of their slacks bounds it.
"""

from dataclasses import dataclass

import numpy as np

from svmstruct_py.core.orderings import Ordering
from svmstruct_py.cython_ext.base.arrays import Floats, Indices


@dataclass(eq=False, repr=False)
class Splits:
    """`places` and `weights` are by row, as a `SplitOracle` takes them."""

    places: Indices
    weights: Floats

    @classmethod
    def of(cls, gains: Floats, costs: Floats, starts: Indices, discounts: Floats) -> "Splits":
        """A split's weight is its share of the ideal DCG, times the mean weight of its pairs."""
        ideal, sizes = Ordering.of(gains, starts), np.diff(starts)
        places, weights = np.empty(len(gains), np.int64), np.zeros(len(gains))
        places[ideal.order] = np.arange(len(gains)) - np.repeat(starts[:-1], sizes)
        steps, n_lower = gains[ideal.order[ideal.firsts]], sizes[ideal.groups] - ideal.through
        drops = steps - np.append(steps[1:], 0) * (n_lower > 0)
        parts = drops * np.cumsum(discounts).take(ideal.through - 1, mode="clip")
        step_costs = ideal.by_step(costs)
        upper, totals = ideal.so_far(step_costs), ideal.by_group(step_costs)[ideal.groups]
        kept = np.flatnonzero(n_lower)
        groups, n_upper = ideal.groups[kept], ideal.through[kept]
        pair_costs = (upper * np.maximum(totals - upper, 0))[kept] / (n_upper * n_lower[kept])
        weights[starts[groups] + n_upper] = pair_costs * parts[kept] / ideal.by_group(parts)[groups]
        return cls(places, weights)
