"""One label of several for each vector (Crammer and Singer 2001), scaled as in SVM-multiclass."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.cython_ext.multiclass_oracle import MulticlassOracle
from svmstruct_py.data_formats.cost_matrix import read_cost_matrix
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.label_lines import format_labels, read_labels
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.source import Source
from svmstruct_py.engine import Examples, Task
from svmstruct_py.errors import InputError, UsageError
from svmstruct_py.features.ids import vectors_in_memory
from svmstruct_py.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.labels import Label, Labels, align
from svmstruct_py.limits import require_memory
from svmstruct_py.metrics.classes import score_classes
from svmstruct_py.metrics.evaluation import Evaluation
from svmstruct_py.objective import Scale, Violation
from svmstruct_py.options import Option
from svmstruct_py.pool import Pool
from svmstruct_py.problems.base import MIN_COUNT, as_mapping
from svmstruct_py.problems.vectors import (
    LabelledVectors,
    VectorProblem,
    labelled_vectors,
    read_classes,
    vectors_to_classify,
)

WRONG = 100.0
STRENGTH = 8.0


class MulticlassProblem(VectorProblem[Any, Label]):
    """w is (features, classes), with no bias."""

    name = "multiclass"
    options = (
        Option(
            "loss",
            "zero-one",
            "100 for a wrong class, or the square of the labels' difference.",
            choices=("zero-one", "squared"),
        ),
        Option("cost_matrix", None, "A file of losses, by true and predicted class.", path=True),
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    labels: Labels
    costs: Floats | None = None

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.settings["cost_matrix"] and self.settings["loss"] != "zero-one":
            raise UsageError("--cost-matrix replaces --loss; give one of them.")

    def layout(self) -> tuple[int, int]:
        return len(self.labels), 0

    def read_training(self, source: Source, pool: Pool) -> LabelledVectors:
        return labelled_vectors(source, read_classes(source, pool))

    def prepare(self, examples: Examples, rule: Violation, pool: Pool, seed: int) -> Task:
        examples = LabelledVectors.of(examples)
        self.labels = Labels(examples.labels.names, numeric=True)
        self.labels.warn_if_alone()
        classes = counted(len(self.labels), "class", "classes")
        require_memory(len(self.labels) ** 2, classes, "Check that the labels are classes.")
        if path := self.settings["cost_matrix"]:
            self.costs = read_cost_matrix(Source(path), [str(name) for name in self.labels.names])
        elif self.settings["loss"] == "squared":
            self.costs = _squared_differences(self.labels)

        embedding, losses = self.embed(examples.vectors, pool, seed), self._losses()
        typical = float(losses[losses > 0].mean()) if losses.any() else WRONG
        return Task(
            MulticlassOracle(embedding.rows, self.labels.encode(examples.labels), losses, rule),
            examples.costs,
            Scale(typical, 2 * embedding.variance, STRENGTH),
            True,
            self.summary(counted(len(examples), "example"), classes),
            matrix=embedding.matrix,
            width=len(self.labels),
        )

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self._best(self.scores(vectors_in_memory(inputs), w, pool)).tolist()

    def classify_source(self, source: Source, w: Floats, pool: Pool) -> Iterator[bytes]:
        for vectors in vectors_to_classify(source, self.labels):
            scores = self.scores(vectors, w, pool)
            yield format_labels(self._best(scores), scores)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        lines = read_classes(gold, Pool(1))
        found = read_labels(predictions, gold, lines.numbers)
        return score_classes(*align(lines.labels, found, numeric=True))

    def psi(self, x: Any, y: Label) -> dict[int, float]:
        numbers, values = self.row(x).entries()
        first = numbers.astype(np.int64) * len(self.labels)
        return as_mapping(first + self.labels.encode_known([y])[0], values)

    def loss(self, y: Label, candidate: Label) -> float:
        truth, found = self.labels.encode_known([y, candidate])
        return WRONG * float(truth != found) if self.costs is None else self.costs[truth, found]

    def find_most_violated_constraint_general(
        self, x: Any, y: Label, w: Floats, violation: Violation
    ) -> Label:
        truth = self.labels.encode_known([y])
        oracle = MulticlassOracle(self.row(x), truth, self._losses(), violation)
        oracle.most_violated(0, w)
        return self.labels.names[oracle.found]

    def get_state(self) -> dict[str, Any]:
        return {"labels": self.labels.names, "costs": self.costs, **super().get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.labels, self.costs = Labels(state["labels"], numeric=True), state["costs"]
        super().set_state(state)

    def _losses(self) -> Floats:
        return WRONG * (1 - np.eye(len(self.labels))) if self.costs is None else self.costs

    def _best(self, scores: Floats) -> Coded:
        return self.labels.decode(scores.argmax(axis=1).astype(np.int32))


def _squared_differences(labels: Labels) -> Floats:
    try:
        numbers = np.array([int(labels.key(name)) for name in labels.names], np.int32)
    except (ValueError, OverflowError):
        raise InputError("--loss squared needs labels that are whole numbers below 2^31.") from None
    return np.subtract.outer(numbers, numbers, dtype=np.float64) ** 2
