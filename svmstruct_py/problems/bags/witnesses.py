"""A bag's witness is its best vector. For a positive bag it is latent in training."""

from dataclasses import dataclass

import numpy as np

from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.vector.bag_oracle import BagOracle
from svmstruct_py.features.kernels.spaces import Embedding

# As in `binary`, so that a bag of one vector is one of its examples.
WRONG = 100.0
MEAN = -1


def best_of(scores: Floats, starts: Indices) -> tuple[Floats, Indices]:
    """Return each bag's highest score, and the first place in the bag that has it."""
    highest = np.maximum.reduceat(scores, starts[:-1])
    rows = np.flatnonzero(~(scores < np.repeat(highest, np.diff(starts))))
    return highest, rows[np.searchsorted(rows, starts[:-1])] - starts[:-1]


@dataclass(eq=False, repr=False)
class TrainingSet:
    """`bias` is the value of the constant feature, or 0."""

    embedding: Embedding
    starts: Indices
    positive: Mask
    costs: Floats
    bias: float
    rule: Violation
    scale: Scale

    def task(self) -> Task:
        """At first, the mean of a positive bag's vectors stands in for its witness."""
        return self._held_to(np.where(self.positive & (np.diff(self.starts) > 1), MEAN, 0), None)

    def _held_to(self, witnesses: Indices, changed: Indices | None) -> Task:
        def impute(w: Floats) -> Task | None:
            scores = self.embedding.rows.scores(w[:-1], 1)[:, 0]
            preferred = best_of(scores, self.starts)[1] * self.positive
            bags = np.flatnonzero(preferred != witnesses)
            places = np.column_stack([bags, np.zeros_like(bags)])
            return self._held_to(preferred, places) if len(bags) else None

        rows, signs = self.embedding.rows, np.where(self.positive, 1.0, -1.0)
        oracle = BagOracle(rows, self.starts, signs, witnesses, WRONG, self.bias, self.rule)
        kernel = self.embedding.kernel(1, self.starts)
        return Task(oracle, self.costs, self.scale, kernel=kernel, impute=impute, changed=changed)
