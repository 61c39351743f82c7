"""One label of several for each vector (Crammer and Singer 2001), scaled as in SVM-multiclass."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.cython_ext.multiclass_oracle import MulticlassOracle, class_scores
from svmstruct_py.cython_ext.rows import FeatureRows
from svmstruct_py.data_formats import svmlight
from svmstruct_py.data_formats.cost_matrix import read_cost_matrix
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.label_lines import format_labels, read_labels
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.data_formats.source import Source
from svmstruct_py.engine import Examples, Task
from svmstruct_py.features.ids import FeatureIds, vectors_in_memory
from svmstruct_py.labels import Label, Labels, align, labels_in_memory
from svmstruct_py.limits import require_memory
from svmstruct_py.metrics.classes import score_classes
from svmstruct_py.metrics.evaluation import Evaluation
from svmstruct_py.objective import Scale, Violation
from svmstruct_py.options import Option
from svmstruct_py.pool import Pool
from svmstruct_py.problems.base import (
    MIN_COUNT,
    CompiledProblem,
    ExampleView,
    as_mapping,
    require_format,
    used_rows,
    warn_of_shared_slacks,
)

WRONG = 100.0
STRENGTH = 8.0


@dataclass(frozen=True)
class LabelledVectors(ExampleView):
    vectors: Vectors
    labels: Coded
    costs: Floats

    def __len__(self) -> int:
        return len(self.vectors)

    def example(self, index: int) -> tuple[Any, Any]:
        x = self.vectors.slice(index, index + 1).tolist()[0]
        return x, self.labels.names[self.labels.codes[index]]


class MulticlassProblem(CompiledProblem[Any, Label]):
    """An input is {id: value} or a dense vector. w is (features, classes), with no bias."""

    name = "multiclass"
    options = (
        Option("loss", "zero-one", "100 for a wrong class.", choices=("zero-one",)),
        Option("cost_matrix", None, "A file of losses, by true and predicted class.", path=True),
        MIN_COUNT,
    )

    labels: Labels
    features: FeatureIds
    costs: Floats | None = None

    def read_training(self, source: Source, pool: Pool) -> LabelledVectors:
        lines = _read_labelled(source, pool)
        warn_of_shared_slacks(source, lines)
        return LabelledVectors(lines.vectors, lines.labels, lines.costs)

    def prepare(self, examples: Examples, rule: Violation, pool: Pool) -> Task:
        if not isinstance(examples, LabelledVectors):
            inputs, outputs = zip(*examples, strict=True)
            examples = LabelledVectors(
                vectors_in_memory(inputs), labels_in_memory(outputs), np.ones(len(inputs))
            )
        self.labels = Labels(examples.labels.names, numeric=True)
        self.labels.warn_if_alone()
        self.features = FeatureIds.learn(examples.vectors, self.settings["min_count"])
        n_classes = len(self.labels)
        self.size_psi = len(self.features) * n_classes
        classes = counted(n_classes, "class", "classes")
        require_memory(self.size_psi + n_classes**2, classes, "Raise --min-count.")
        if path := self.settings["cost_matrix"]:
            self.costs = read_cost_matrix(Source(path), [str(name) for name in self.labels.names])

        rows, losses = self.features.rows(examples.vectors), self._losses()
        typical = float(losses[losses > 0].mean()) if losses.any() else WRONG
        return Task(
            MulticlassOracle(rows, self.labels.encode(examples.labels), losses, rule),
            examples.costs,
            Scale(typical, 2 * rows.variance(), STRENGTH),
            True,
            f"{counted(len(examples), 'example')}, {classes}, "
            f"{counted(len(self.features), 'feature')}",
        )

    def compact(self, w: Floats) -> Floats:
        kept, w = used_rows(w, len(self.labels))
        self.features, self.size_psi = self.features.keeping(kept), len(w)
        return w

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self._best(self._scores(vectors_in_memory(inputs), w)).tolist()

    def classify_source(self, source: Source, w: Floats, pool: Pool) -> Iterator[bytes]:
        require_format(source, ("svmlight", "svmhmm"))
        given: set[str] = set()
        for lines in svmlight.read_batches(source):
            svmlight.check_classes(source, lines.labels, lines.numbers, required=False)
            given.update(lines.labels.names)
            scores = self._scores(lines.vectors, w)
            yield format_labels(self._best(scores), scores)
        self.labels.warn_of_unseen(given, source.name)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        lines = _read_labelled(gold, Pool(1))
        found = read_labels(predictions, gold, lines.numbers)
        return score_classes(*align(lines.labels, found, numeric=True))

    def psi(self, x: Any, y: Label) -> dict[int, float]:
        numbers, values = self._row(x).entries()
        first = numbers.astype(np.int64) * len(self.labels)
        return as_mapping(first + self.labels.encode_known([y])[0], values)

    def loss(self, y: Label, candidate: Label) -> float:
        truth, found = self.labels.encode_known([y, candidate])
        return WRONG * float(truth != found) if self.costs is None else self.costs[truth, found]

    def classify(self, x: Any, w: Floats) -> Label:
        return self.labels.names[self._scores(vectors_in_memory([x]), w).argmax()]

    def find_most_violated_constraint_general(
        self, x: Any, y: Label, w: Floats, violation: Violation
    ) -> Label:
        truth = self.labels.encode_known([y])
        oracle = MulticlassOracle(self._row(x), truth, self._losses(), violation)
        oracle.most_violated(0, w)
        return self.labels.names[oracle.found]

    def get_state(self) -> dict[str, Any]:
        return {"labels": self.labels.names, "ids": self.features.ids, "costs": self.costs}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.labels = Labels(state["labels"], numeric=True)
        self.features, self.costs = FeatureIds(state["ids"]), state["costs"]
        if self.size_psi != len(self.features) * len(self.labels):
            raise ValueError("the weights do not fit the features")

    def _losses(self) -> Floats:
        return WRONG * (1 - np.eye(len(self.labels))) if self.costs is None else self.costs

    def _row(self, x: Any) -> FeatureRows:
        return self.features.rows(vectors_in_memory([x]))

    def _scores(self, vectors: Vectors, w: Floats) -> Floats:
        return class_scores(self.features.rows(vectors), w, len(self.labels))

    def _best(self, scores: Floats) -> Coded:
        return self.labels.decode(scores.argmax(axis=1).astype(np.int32))


def _read_labelled(source: Source, pool: Pool) -> svmlight.Lines:
    lines = svmlight.read_all(source, pool.map)
    svmlight.check_classes(source, lines.labels, lines.numbers, required=True)
    return lines
