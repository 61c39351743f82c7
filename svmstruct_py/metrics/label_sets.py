"""Measures for a set of labels an example."""

from collections.abc import Sequence

import numpy as np

from svmstruct_py.cython_ext.arrays import Mask
from svmstruct_py.metrics.evaluation import Counts, Evaluation


def score_label_sets(
    names: Sequence[str], gold: Mask, predicted: Mask, n_labels: int
) -> Evaluation:
    """The masks have the labels that occur; `n_labels` also counts those that never do."""
    both, wrong = gold & predicted, gold != predicted
    counts = Counts("label", names, *(mask.sum(axis=0) for mask in (gold, predicted, both)))
    sizes = gold.sum(axis=1) + predicted.sum(axis=1)
    measures = {
        "hamming_loss": wrong.sum() / (len(gold) * max(n_labels, 1)),
        "subset_accuracy": 1 - wrong.any(axis=1).mean(),
        "micro_f1": counts.total().f1()[0],
        "macro_f1": counts.f1().sum() / max(len(names), 1),
        "example_f1": 1 - (wrong.sum(axis=1) / np.maximum(sizes, 1)).mean(),
    }
    return Evaluation({name: float(value) for name, value in measures.items()}, [counts])
