"""A problem with a compiled oracle: mark one interval of a sequence of vectors.

An input is a matrix, and an output (first, end). A file has one such pair a line, as JSON.
"""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from interval_oracle import IntervalOracle
from scipy.sparse import csr_array

from svmstruct_py import Source, UsageError, Violation
from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.objective import Scale
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Purpose
from svmstruct_py.core.statistics import Fitting, Same, variance_of
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats


class Intervals(BatchProblem):
    def read(self, source: Source, pool: Pool) -> Examples:
        return [tuple(json.loads(line)) for _, line in source.lines() if line.strip()]

    def statistics(self, data: TrainingData) -> Same:
        return Same(rows_of(data).n_features)

    def fit(self, statistics: Same, purpose: Purpose) -> Fitting[None]:
        if purpose.rule != Violation():
            raise UsageError("intervals need a rescaled margin and linear slacks.")
        self.size_psi = statistics.value
        self.scale = Scale(1.0, (yield from variance_of(rows_of)))

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        oracle = oracle_for(data.examples, rows_of(data))
        return Task(oracle, np.ones(len(data.examples)), self.scale)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return [best_interval(np.asarray(x) @ w) for x in inputs]


def rows_of(data: TrainingData) -> FeatureRows:
    return data.encoded("rows", lambda: as_rows(data.examples))


def as_rows(examples: Examples) -> FeatureRows:
    matrix = csr_array(np.concatenate([x for x, _ in examples], dtype=np.float64))
    return FeatureRows(matrix.indptr.astype(np.int64), matrix.indices, matrix.data, matrix.shape[1])


def oracle_for(examples: Examples, rows: FeatureRows) -> IntervalOracle:
    starts = np.cumsum([0, *(len(x) for x, _ in examples)])
    inside = [first <= k < end for x, (first, end) in examples for k in range(len(x))]
    return IntervalOracle(rows, starts, np.array(inside, np.int64))


def best_interval(scores: Floats) -> tuple[int, int]:
    sums = np.append(0, np.cumsum(scores))
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return int(np.argmin(sums[: end + 1])), end
