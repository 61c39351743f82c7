"""Measures for graded rows within queries."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Curve, Curves
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.orderings import Ordering
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.base.swaps import count_swaps
from svmstruct_py.data_formats.errors import counted

NDCG_DEPTHS = (1, 3, 5, 10)


@dataclass(eq=False, repr=False)
class Pairs:
    """Each row's place among its query's distinct grades, and each query's number of pairs."""

    levels: Codes
    counts: Floats

    @classmethod
    def of(cls, grades: Floats, starts: Indices) -> "Pairs":
        rising = Ordering.of(-grades, starts)
        sizes = rising.through - rising.above
        first_steps = np.flatnonzero(rising.above == 0)
        levels = np.empty(len(grades), np.int32)
        levels[rising.order] = np.repeat(np.arange(len(sizes)) - first_steps[rising.groups], sizes)
        return cls(levels, rising.by_group((sizes * rising.above).astype(np.float64)))


def score_rankings(
    grades: Floats, scores: Floats, starts: Indices, gain: str, no_relevant: str
) -> Evaluation:
    """A row is relevant if its grade is above 0. Each measure is a mean over the queries."""
    ordering, queries = Ordering.of(scores, starts), np.repeat(starts[:-1], np.diff(starts))
    swaps, n_pairs = count_swaps(scores, grades, queries)
    swapped = np.asarray(swaps) / np.maximum(n_pairs, 1)
    ideal, gains = Ordering.of(grades, starts), np.maximum(grades, 0)
    best = np.maximum.reduceat(gains, starts[:-1])
    if gain == "exponential":  # 2^grade - 1, over a factor for each query that prevents overflow
        top = np.repeat(best, np.diff(starts))
        gains = np.exp2(gains - top) - np.exp2(-top)

    def mean(by_query: Floats) -> float:
        if no_relevant == "skip":
            return float(by_query[best > 0].sum() / max(np.count_nonzero(best), 1))
        return float(np.where(best > 0, by_query, no_relevant == "one").mean())

    measures = {
        "swapped_pairs": float(swapped.mean()),
        "map": mean(ordering.average_precision((grades > 0).astype(np.float64))),
    }
    for depth in NDCG_DEPTHS:
        discounts = 1 / np.log2(np.arange(depth) + 2)
        found, most = (each.discounted(gains, discounts) for each in (ordering, ideal))
        measures[f"ndcg_at_{depth}"] = mean(np.minimum(found / np.where(most > 0, most, 1), 1))
    n_empty = len(best) - np.count_nonzero(best)
    treated = "are left out" if no_relevant == "skip" else f"count as {int(no_relevant == 'one')}"
    note = (
        f"Queries with no grade above 0 ({n_empty:,} of {len(best):,}) {treated} in MAP and NDCG. "
        f"NDCG's gain is {'2^grade - 1' if gain == 'exponential' else 'the grade'}."
    )
    return Evaluation(measures, note=note, chart=partial(_curve, grades, ordering))


def _curve(grades: Floats, ordering: Ordering) -> Curves:
    n_queries = np.count_nonzero(np.maximum.reduceat(grades, ordering.starts[:-1]) > 0)
    name = f"mean of {counted(int(n_queries), 'query', 'queries')} with a grade above 0"
    return Curves("Interpolated precision and recall", [Curve.mean(name, grades > 0, ordering)])
