"""How many of the reference alignments' pairs of letters were found."""

from functools import partial

import numpy as np

from svmstruct_py.core.charts import Histogram
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.cython_ext.base.arrays import Indices


def score_alignments(n_found: Indices, n_true: Indices) -> Evaluation:
    """Take both counts by alignment. Those with no reference pair take no part; one must have."""
    n_found, n_true = n_found[n_true > 0], n_true[n_true > 0]
    measures = {
        "q": float(n_found.sum() / n_true.sum()),
        "mean_q": float(np.mean(n_found / n_true)),
        "exact_match": float(np.mean(n_found == n_true)),
    }
    note = f"Reference pairs found: {n_found.sum():,} of {n_true.sum():,}"
    chart = partial(Histogram, "alignments", "reference pairs found", n_found / n_true)
    return Evaluation(measures, note=note, chart=chart)
