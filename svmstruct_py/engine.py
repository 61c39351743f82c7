"""A problem's work on whole data sets. This is all that `learn` and the commands call.

Built-in problems do it in compiled code; `HookEngine` does it through a plug-in's hooks.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.cython_ext.oracle import Oracle
from svmstruct_py.data_formats.source import Source
from svmstruct_py.metrics.evaluation import Evaluation
from svmstruct_py.objective import Scale, Violation
from svmstruct_py.pool import Pool

Examples = Sequence[tuple[Any, Any]]


@dataclass(frozen=True)
class Task:
    """A training set, ready for a learner. The oracle may have extra slacks at its end."""

    oracle: Oracle
    costs: Floats  # one for each training example
    scale: Scale
    exact: bool
    summary: str
    slow: bool = False  # the search costs far more than a step on the working set


class Engine(ABC):
    @abstractmethod
    def read_training(self, source: Source, pool: Pool) -> Examples:
        """Read a file in which every example has its output."""

    @abstractmethod
    def prepare(self, examples: Examples, rule: Violation, pool: Pool) -> Task:
        """Set the model up for these examples, and bind an oracle to them."""

    def compact(self, w: Floats) -> Floats:
        """Forget the features that training left without weight; return the shorter w."""
        return w

    @abstractmethod
    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        """Return an output for each input in memory."""

    @abstractmethod
    def classify_source(self, source: Source, w: Floats, pool: Pool) -> Iterator[bytes]:
        """Yield the predictions file, a batch at a time."""

    @abstractmethod
    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        """Score a predictions file. The model may not have been set up."""
