"""What `evaluate --plot` shows, as plain numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from svmstruct_py.core.orderings import Ordering
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask

RECALL_STEPS = 100


@dataclass(eq=False, repr=False)
class Confusion:
    """`counts[i, j]` have the true label i and the predicted label j.

    The last row and column stand for `n_merged` rare labels, if that is not 0.
    """

    names: Sequence[str]
    counts: Indices
    n_merged: int = 0

    @classmethod
    def of(
        cls, names: Sequence[str], gold: Codes, predicted: Codes, limit: int = 50
    ) -> "Confusion":
        """Beyond `limit` labels, those that are true or predicted least often are merged."""
        n = len(names)
        if n <= limit:
            cells = np.bincount(gold.astype(np.int64) * n + predicted, minlength=n * n)
            return cls(names, cells.reshape(n, n))
        kept = commonest(np.bincount(np.append(gold, predicted), minlength=n), limit - 1)
        codes = np.full(n, len(kept), np.int32)
        codes[kept] = np.arange(len(kept))
        shown = [*(names[code] for code in kept), f"({n - len(kept):,} others)"]
        return cls(shown, cls.of(shown, codes[gold], codes[predicted], limit).counts, n - len(kept))


@dataclass(eq=False, repr=False)
class Curve:
    """Precision by rising recall. Each value holds back to the recall before it."""

    name: str
    recall: Floats
    precision: Floats

    @classmethod
    def of(cls, name: str, truth: Mask, scores: Floats) -> "Curve":
        """One point for each distinct score, taken as the threshold."""
        ordering = Ordering.of(scores, np.array([0, len(scores)]))
        hits = np.cumsum(ordering.by_step(truth.astype(np.float64)))
        return cls(name, hits / max(hits[-1], 1), hits / ordering.through)

    @classmethod
    def mean(cls, name: str, relevant: Mask, ordering: Ordering) -> "Curve":
        """Over the groups with a relevant row: the best precision at each recall or beyond."""
        hits = ordering.by_step(relevant.astype(np.float64))
        totals = ordering.by_group(hits)
        so_far = np.cumsum(hits) - (np.cumsum(totals) - totals)[ordering.groups]
        levels = (RECALL_STEPS * so_far // np.maximum(totals, 1)[ordering.groups]).astype(np.int64)
        best = np.zeros((len(totals), RECALL_STEPS + 1))
        np.maximum.at(best, (ordering.groups, levels), so_far / ordering.through)
        sums = np.maximum.accumulate(best[:, ::-1], axis=1).sum(axis=0)[::-1]
        return cls(name, np.linspace(0, 1, len(sums)), sums / max(np.count_nonzero(totals), 1))

    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)


@dataclass(eq=False, repr=False)
class Curves:
    """`decision` is the predictions' recall and precision, and `chance` a random order's."""

    title: str
    curves: Sequence[Curve]
    decision: tuple[float, float] | None = None
    chance: float | None = None


@dataclass(eq=False, repr=False)
class Bars:
    """Fractions for each of `names`, in some named series."""

    title: str
    names: Sequence[str]
    series: Mapping[str, Floats]


@dataclass(eq=False, repr=False)
class Scatter:
    gold: Floats
    predicted: Floats


@dataclass(eq=False, repr=False)
class Histogram:
    """A fraction for each of some things."""

    things: str
    measure: str
    fractions: Floats


Chart = Confusion | Curves | Bars | Scatter | Histogram
LazyChart = Callable[[], Chart]


def commonest(counts: Indices, limit: int) -> Indices:
    """Return the places of the largest counts, in their own order. Ties keep the first."""
    return np.sort(np.argsort(-counts, kind="stable")[:limit])
