"""Each label against the rest. The labels share no weight, so they are solved a few at a time."""

from dataclasses import replace

import numpy as np

from svmstruct_py.core.objective import Scale
from svmstruct_py.core.task import LabelMargins, Task, Tasks
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.inference.label_set.one_vs_rest import OneVsRestOracle
from svmstruct_py.cython_ext.solvers.label_coordinates import MOST_LABELS
from svmstruct_py.features.kernels.spaces import Embedding
from svmstruct_py.problems.multilabel.sets import mask_of, transposed


def one_vs_rest_task(
    embedding: Embedding,
    truth: FeatureRows,
    costs: Floats,
    scale: Scale,
    bias: float,
    squared: bool,
) -> Task:
    rows, n_labels = embedding.rows, truth.n_features
    oracle = OneVsRestOracle(rows, truth, bias, squared)
    whole = Task(oracle, costs, scale, kernel=embedding.kernel(n_labels))
    if whole.kernel:
        return whole
    if n_labels <= MOST_LABELS:
        return replace(whole, structure=LabelMargins(rows, mask_of(truth), bias, squared))
    by_label = transposed(truth)
    groups = np.split(np.arange(n_labels), range(MOST_LABELS, n_labels, MOST_LABELS))

    def make(number: int) -> Task:
        own = transposed(by_label.take(groups[number]))
        return one_vs_rest_task(embedding, own, costs, scale, bias, squared)

    names = [f"{group[0] + 1} to {group[-1] + 1}" for group in groups]
    return replace(whole, parts=Tasks(names, make, scale, False, list(map(len, groups))))
