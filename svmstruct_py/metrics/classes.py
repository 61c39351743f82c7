"""Measures for one label an example."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Confusion
from svmstruct_py.core.evaluation import Counts, Evaluation
from svmstruct_py.cython_ext.base.arrays import Codes


def count_labels(names: Sequence[str], gold: Codes, predicted: Codes) -> Counts:
    samples = (gold, predicted, gold[gold == predicted])
    return Counts("label", names, *(np.bincount(codes, minlength=len(names)) for codes in samples))


def score_classes(names: Sequence[str], gold: Codes, predicted: Codes) -> Evaluation:
    """Macro-F1 is the mean over the labels that are true or predicted somewhere."""
    counts = count_labels(names, gold, predicted)
    accuracy, macro_f1 = np.mean(gold == predicted), counts.f1().mean()
    measures = {"accuracy": float(accuracy), "macro_f1": float(macro_f1)}
    return Evaluation(measures, [counts], chart=partial(Confusion.of, names, gold, predicted))
