"""A number for each vector, with the ε-insensitive loss (Vapnik 1995)."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from svmstruct_py import sharing
from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.data_formats import svmlight
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.label_lines import read_scores
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.source import Source
from svmstruct_py.engine import Examples, Task
from svmstruct_py.errors import InputError
from svmstruct_py.features.ids import vectors_in_memory
from svmstruct_py.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.metrics.evaluation import Evaluation
from svmstruct_py.metrics.numbers import score_numbers
from svmstruct_py.objective import Violation
from svmstruct_py.options import Option
from svmstruct_py.pool import Pool
from svmstruct_py.problems.base import MIN_COUNT, require_plain_rule
from svmstruct_py.problems.bias import FREE_BIAS
from svmstruct_py.problems.inequalities import Hinges, regression
from svmstruct_py.problems.vectors import LabelledVectors, ScoringProblem, labelled_vectors


class RegressionProblem(ScoringProblem[Any, float]):
    """The output is not a choice among Ψ, so there are no Python hooks."""

    name = "regression"
    refusals: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("crf", "perceptron", "generative"), "its output is a number, not the best of some choices"
    )
    options = (
        Option("tube", 0.1, "Errors up to this size cost nothing.", minimum=0),
        Option("cost_factor", 1.0, "Multiplies the cost of predicting too low.", minimum=0),
        Option("bias", "free", "The intercept.", choices=("free", "none")),
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    def coupling(self) -> str | None:
        return FREE_BIAS if self.settings["bias"] == "free" else super().coupling()

    def read_training(self, source: Source, pool: Pool) -> LabelledVectors:
        lines = svmlight.read_all(source, pool.map)
        targets = _coded(svmlight.read_grades(source, lines, required=True).tolist())
        return labelled_vectors(source, replace(lines, labels=targets))

    def prepare(self, examples: Examples, rule: Violation, pool: Pool, seed: int) -> Task:
        require_plain_rule(rule, "regression")
        examples = LabelledVectors.of(examples, _coded)
        targets, settings = np.array(examples.labels.tolist()), self.settings
        embedding = self.embed(examples.vectors, pool, seed)
        summary = self.summary(counted(sharing.total(len(targets)), "example"))
        spread = math.sqrt(sharing.mean((targets - sharing.mean(targets)) ** 2))
        # A line is two inequalities, so the unit 2 gives the mean over the lines.
        hinges = Hinges(embedding, 2, 0, settings["bias"] == "free", rule, summary, spread or 1.0)
        sides = regression(targets, examples.costs, settings["cost_factor"], settings["tube"])
        return hinges.task(sides)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return list(self.values(vectors_in_memory(inputs), w, pool).tolist())

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        lines = svmlight.read_all(gold)
        targets = svmlight.read_grades(gold, lines, required=True)
        return score_numbers(targets, read_scores(predictions, gold, lines.numbers))


def _coded(outputs: Iterable[Any]) -> Coded:
    try:
        coded = Coded.of(map(float, outputs))
    except (TypeError, ValueError) as error:
        raise InputError(f"an output must be a number: {error}.") from None
    if not (np.abs(coded.names) <= 1e100).all():
        raise InputError("an output must be finite, and at most 1e100.")
    return coded
