"""Ordinal grades of short texts. A line is a grade from 0, and then words."""

from typing import NamedTuple

import numpy as np

from svmstruct_py.core.objective import Scale
from svmstruct_py.core.problem import MEAN_LOSS, BatchProblem
from svmstruct_py.core.statistics import Distinct, Greatest, variance_of
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.inference.vector.multiclass_oracle import MulticlassOracle


class Seen(NamedTuple):
    words: Distinct
    highest: Greatest


class Grades(BatchProblem):
    """w is (words, grades). A mistake costs its distance from the true grade."""

    def read(self, source, pool):
        lines = (line.split() for _, line in source.lines() if line.strip())
        return [(words, int(grade)) for grade, *words in lines]

    def statistics(self, data):
        words = Distinct(word for x, _ in data.examples for word in x)
        return Seen(words, Greatest(max(y for _, y in data.examples)))

    def fit(self, statistics, purpose):
        self.words, self.n_grades = sorted(statistics.words), statistics.highest.value + 1
        self.size_psi = len(self.words) * self.n_grades
        self.scale = Scale(1.0, 2 * (yield from variance_of(self._training_rows)))

    def bind_oracle(self, data, rule):
        truth, grades = np.array([y for _, y in data.examples], np.int32), np.arange(self.n_grades)
        losses = np.abs(np.subtract.outer(grades, grades, dtype=float))
        oracle = MulticlassOracle(self._training_rows(data), truth, losses, rule)
        return Task(oracle, np.ones(len(truth)), self.scale)

    def predict(self, inputs, w, pool):
        return self._rows(inputs).scores(w, self.n_grades).argmax(axis=1).tolist()

    def evaluate(self, gold, predicted):
        return {MEAN_LOSS: float(np.mean(np.abs(np.subtract(gold, predicted))))}

    def psi(self, x, y):
        """With `loss`, the definition that the conformance suite holds the oracle against."""
        return {self.words.index(word) * self.n_grades + y: 1.0 for word in x}

    def loss(self, y, candidate):
        return abs(y - candidate)

    def get_state(self):
        return {"words": self.words, "n_grades": self.n_grades}

    def set_state(self, state):
        self.words, self.n_grades = state["words"], state["n_grades"]

    def _training_rows(self, data):
        return data.encoded("rows", lambda: self._rows(x for x, _ in data.examples))

    def _rows(self, inputs):
        numbers = {word: number for number, word in enumerate(self.words)}
        rows = [sorted({numbers[word] for word in x if word in numbers}) for x in inputs]
        starts = np.cumsum([0, *map(len, rows)])
        return FeatureRows(
            starts, np.array([k for row in rows for k in row], np.int32), None, len(numbers)
        )


class Sample:
    """For the conformance suite."""

    examples = tuple((f"w{k % 3} x{k % 2} y{k % 4}".split(), min(k % 3, k % 4)) for k in range(9))
    text = "".join(f"{y} {' '.join(x)}\n" for x, y in examples)
    disguised = "".join(f"{2 - y} {' '.join(x)}\n" for x, y in examples)

    def outputs(self, problem, x):
        return range(problem.n_grades)


Grades.conformance_sample = Sample()
