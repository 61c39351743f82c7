"""How many of the reference alignments' pairs of letters were found."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Histogram
from svmstruct_py.core.evaluation import ByExample, Evaluation, Mistake
from svmstruct_py.cython_ext.base.arrays import Indices


def score_alignments(n_found: Indices, n_true: Indices) -> Evaluation:
    """Take both counts by alignment. Those with no reference pair take no part; one must have."""
    takes_part, shares = n_true > 0, n_found / np.maximum(n_true, 1)

    def measures(times: Indices) -> dict[str, float]:
        own = times * takes_part
        return {
            "q": float(own @ n_found / max(int(own @ n_true), 1)),
            "mean_q": float(own @ shares / max(own.sum(), 1)),
            "exact_match": float(own @ (n_found == n_true) / max(own.sum(), 1)),
        }

    def mistakes() -> Iterator[Mistake]:
        rows = np.flatnonzero(n_found < n_true)
        return map(Mistake, rows.tolist(), n_true[rows].tolist(), n_found[rows].tolist())

    return Evaluation.of(
        ByExample(np.arange(len(n_true) + 1), measures, mistakes),
        note=f"Reference pairs found: {n_found.sum():,} of {n_true.sum():,}",
        chart=partial(Histogram, "alignments", "reference pairs found", shares[takes_part]),
    )
