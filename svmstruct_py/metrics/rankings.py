"""Measures for graded rows within queries."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Curve, Curves
from svmstruct_py.core.evaluation import ByExample, Evaluation, Mistake
from svmstruct_py.core.orderings import Ordering
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.base.swaps import count_swaps
from svmstruct_py.data_formats.errors import counted

DEPTHS = (1, 3, 5, 10)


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


def mean_pair_cost(grades: Floats, costs: Floats, starts: Indices) -> Floats:
    """Return, for each query, the mean over its pairs of the product of the two rows' costs."""
    ordering = Ordering.of(grades, starts)
    own, sizes = ordering.by_step(costs), ordering.through - ordering.above
    totals = ordering.by_group(own * np.maximum(ordering.so_far(own) - own, 0))
    return totals / np.maximum(ordering.by_group((sizes * ordering.above).astype(np.float64)), 1)


def gains_of(grades: Floats, starts: Indices, gain: str) -> Floats:
    """The exponential gain is 2^grade - 1, over a factor for each query that prevents overflow."""
    gains = np.maximum(grades, 0)
    if gain != "exponential":
        return gains
    top = np.repeat(np.maximum.reduceat(gains, starts[:-1]), np.diff(starts))
    return np.asarray(np.exp2(gains - top) - np.exp2(-top))


def discounts_of(depth: int, starts: Indices) -> Floats:
    """Return those of NDCG, for the ranks that these queries have."""
    return np.asarray(1 / np.log2(np.arange(min(depth, int(np.diff(starts).max()))) + 2.0))


def score_rankings(
    grades: Floats,
    scores: Floats,
    starts: Indices,
    gain: str,
    no_relevant: str,
    k: int | None = None,
) -> Evaluation:
    """A row is relevant if its grade is above 0. Each measure is a mean over the queries."""
    ordering, queries = Ordering.of(scores, starts), np.repeat(starts[:-1], np.diff(starts))
    swaps, n_pairs = count_swaps(scores, grades, queries)
    swapped = np.asarray(swaps) / np.maximum(n_pairs, 1)
    ideal, gains = Ordering.of(grades, starts), gains_of(grades, starts, gain)
    relevant, depths = (grades > 0).astype(np.float64), sorted({*DEPTHS, k or 1})
    best = np.maximum.reduceat(relevant, starts[:-1])

    by_query = {"map": ordering.average_precision(relevant)}
    for depth in depths:
        discounts = discounts_of(depth, starts)
        found, most = (each.discounted(gains, discounts) for each in (ordering, ideal))
        by_query[f"ndcg_at_{depth}"] = np.minimum(found / np.where(most > 0, most, 1), 1)
    by_query["mrr"] = ordering.reciprocal_rank(relevant)
    for depth in depths:
        hits = ordering.discounted(relevant, np.ones(min(depth, len(grades))))
        by_query[f"precision_at_{depth}"] = hits / depth

    def measures(times: Indices) -> dict[str, float]:
        own = times * (best > 0) if no_relevant == "skip" else times
        return {"swapped_pairs": float(np.average(swapped, weights=times))} | {
            name: float(own @ np.where(best > 0, values, no_relevant == "one") / max(own.sum(), 1))
            for name, values in by_query.items()
        }

    def mistakes() -> Iterator[Mistake]:
        """Give a query's grades in the right order, and in the predicted one."""
        for query in np.flatnonzero(swapped).tolist():
            rows = slice(*starts[query : query + 2].tolist())
            truth, own = (grades[each.order[rows]].tolist() for each in (ideal, ordering))
            yield Mistake(rows.start, truth, own)

    n_empty = len(best) - np.count_nonzero(best)
    treated = "are left out" if no_relevant == "skip" else f"count as {int(no_relevant == 'one')}"
    note = (
        f"Queries with no grade above 0 ({n_empty:,} of {len(best):,}) {treated} in MAP, NDCG, "
        "MRR and precision.\n"
        f"NDCG's gain is {'2^grade - 1' if gain == 'exponential' else 'the grade'}."
    )
    examples = ByExample(starts, measures, mistakes)
    return Evaluation.of(examples, note=note, chart=partial(_curve, grades, ordering))


def _curve(grades: Floats, ordering: Ordering) -> Curves:
    n_queries = np.count_nonzero(np.maximum.reduceat(grades, ordering.starts[:-1]) > 0)
    name = f"mean of {counted(int(n_queries), 'query', 'queries')} with a grade above 0"
    return Curves("Interpolated precision and recall", [Curve.mean(name, grades > 0, ordering)])
