"""Measures for a number an example."""

from functools import partial

import numpy as np

from svmstruct_py.core.charts import Scatter
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.cython_ext.base.arrays import Floats


def score_numbers(gold: Floats, predicted: Floats) -> Evaluation:
    """R² of a constant `gold` is 1 if the predictions equal it, and otherwise 0."""
    errors = predicted - gold
    mean_square, variance = float(np.mean(errors**2)), float(gold.var())
    measures = {
        "mean_absolute_error": float(np.abs(errors).mean()),
        "root_mean_squared_error": mean_square**0.5,
        "r2": 1 - mean_square / variance if variance else float(not mean_square),
    }
    return Evaluation(measures, ratios=set(measures), chart=partial(Scatter, gold, predicted))
