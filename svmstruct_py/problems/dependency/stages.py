"""Training a stage so that the parser sees what it makes of sentences that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from svmstruct_py.core.objective import Scale
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Purpose
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.dependency.stages import PADDING
from svmstruct_py.data_formats.models import stored
from svmstruct_py.problems.dependency.options import FEWEST_BITS, MOST_BITS

T = TypeVar("T")

FOLDS = 4
# Neighbouring sentences share rare words, so they go to the same fold.
RUN = 32


@dataclass(eq=False, repr=False)
class Jackknife:
    """`folds` has one for each sentence."""

    folds: Indices
    purpose: Purpose
    pool: Pool

    @classmethod
    def of(cls, n_sentences: int, purpose: Purpose, pool: Pool) -> "Jackknife":
        run = max(min(n_sentences // (4 * FOLDS), RUN), 1)
        return cls(np.arange(n_sentences) // run % FOLDS, purpose, pool)

    @property
    def splits(self) -> list[tuple[Indices, Indices]]:
        """Return each fold's sentences to train on, and those held out. One alone is both."""
        held = [self.folds == fold for fold in range(self.folds.max() + 1)]
        return [(np.flatnonzero(~own | own.all()), np.flatnonzero(own)) for own in held]

    def each(self, work: Callable[[Indices, Indices], T]) -> list[T]:
        """Give each fold a thread."""
        return list(self.pool.map(lambda split: work(*split), self.splits))

    def train(self, task: Task, method: str, iterations: int) -> Floats:
        if self.purpose.train_stage is None:
            raise ValueError("the purpose has no way to train a stage")
        return self.purpose.train_stage(task, method, iterations, Pool(1), self.purpose.seed)

    def perceptron(self, oracle: Oracle, passes: int) -> Floats:
        task = Task(oracle, np.ones(oracle.n_examples), Scale(1.0, 1.0))
        return self.train(task, "perceptron", passes)


def bits_for(n_weights: int, most: int) -> int:
    return min(max((n_weights - 1).bit_length(), FEWEST_BITS), most)


def mean_of(weights: list[Floats]) -> Floats:
    """Hashed models share their features, so the mean of the folds' serves as the whole's."""
    return rounded(sum(weights[1:], weights[0]) / len(weights), np.float16)


def rounded(w: Floats, kind: type[np.floating[Any]]) -> Floats:
    """A model file stores such numbers in fewer bytes, and loading it is much of a short run."""
    largest = float(np.finfo(kind).max)
    return w.clip(-largest, largest).astype(kind).astype(np.float64)


def no_weights(bits: int, n_classes: int = 0) -> Floats:
    """A choice among classes has more weights than its features have places."""
    return np.zeros((1 << bits) + _n_extra(n_classes))


def hashed_weights(value: Any, n_classes: int = 0) -> Floats:
    """Check a stage's weights in a model."""
    w = stored.array(value, np.float64, None, largest=1e30)
    if len(w) - _n_extra(n_classes) not in (
        1 << bits for bits in range(FEWEST_BITS, MOST_BITS + 1)
    ):
        raise ValueError("a stage has a wrong number of weights")
    return w


def bits_of(w: Floats, n_classes: int = 0) -> int:
    return (len(w) - _n_extra(n_classes)).bit_length() - 1


def _n_extra(n_classes: int) -> int:
    return n_classes and n_classes + PADDING
