"""Training with the compiled oracle. An example is a matrix, and its interval as (first, end)."""

from collections.abc import Sequence

import numpy as np
from interval_oracle import IntervalOracle
from scipy.sparse import csr_array

from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.learner import Solution
from svmstruct_py.core.objective import Scale
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.learners.svm.learner import Svm
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve

Examples = Sequence[tuple[Floats, tuple[int, int]]]


def bind(examples: Examples) -> IntervalOracle:
    matrix = csr_array(np.concatenate([x for x, _ in examples]))
    rows = FeatureRows(matrix.indptr.astype(np.int64), matrix.indices, matrix.data, matrix.shape[1])
    starts = np.cumsum([0, *(len(x) for x, _ in examples)])
    inside = [first <= k < end for x, (first, end) in examples for k in range(len(x))]
    return IntervalOracle(rows, starts, np.array(inside, np.int64))


def train(examples: Examples, c: float, gap: float) -> Solution:
    task = Task(bind(examples), np.ones(len(examples)), Scale(1, 1), True)
    with Pool(None) as pool:
        return solve(task, Plan.of(Svm, c, Stopping(None, gap, None)), pool)
