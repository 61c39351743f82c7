"""Measures for a number an example."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Scatter
from svmstruct_py.core.evaluation import ByExample, Evaluation, Mistake
from svmstruct_py.cython_ext.base.arrays import Floats, Indices


def score_numbers(gold: Floats, predicted: Floats) -> Evaluation:
    """R² of a constant `gold` is 1 if the predictions equal it, and otherwise 0."""
    errors = predicted - gold

    def measures(times: Indices) -> dict[str, float]:
        truth, own = np.repeat(gold, times), np.repeat(errors, times)
        mean_square, variance = float(np.mean(own**2)), float(truth.var())
        return {
            "mean_absolute_error": float(np.abs(own).mean()),
            "root_mean_squared_error": mean_square**0.5,
            "r2": 1 - mean_square / variance if variance else float(not mean_square),
        }

    def largest_first() -> Iterator[Mistake]:
        rows = np.argsort(-np.abs(errors), kind="stable")[: np.count_nonzero(errors)]
        return map(Mistake, rows.tolist(), gold[rows].tolist(), predicted[rows].tolist())

    examples = ByExample(np.arange(len(gold) + 1), measures, largest_first)
    evaluation = Evaluation.of(examples, chart=partial(Scatter, gold, predicted))
    return replace(evaluation, ratios=set(evaluation.measures))
