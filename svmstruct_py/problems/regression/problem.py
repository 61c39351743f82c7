"""A number for each vector, with the ε-insensitive loss (Vapnik 1995)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.automatic import AUTO, Automatic, rounded
from svmstruct_py.core.certificate import SPARE_GAP
from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.core.statistics import Fitting, Gathered, typical_weight
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import DIGITS, read_scores
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.features.scaling import SCALE
from svmstruct_py.metrics.numbers import score_numbers
from svmstruct_py.problems.base import MIN_COUNT, require_plain_rule
from svmstruct_py.problems.vector.bias import FREE_BIAS
from svmstruct_py.problems.vector.examples import LabelledVectors, labelled_vectors, sides
from svmstruct_py.problems.vector.inequalities import Hinges, regression
from svmstruct_py.problems.vector.lines import read_lines
from svmstruct_py.problems.vector.scoring import ScoringProblem
from svmstruct_py.problems.vector.tables import answers
from svmstruct_py.problems.vector.tables.options import TABLE_OPTIONS
from svmstruct_py.problems.vector.tables.roles import Target
from svmstruct_py.problems.vector.tables.schema import LABEL, Schema

# Of the targets' spread.
TUBE = 0.1
# In interquartile ranges beyond a quartile, and in spreads from 0.
WILD, FAR = 10.0, 100.0
MOST_DIGITS = 17


class RegressionProblem(ScoringProblem[Any, float]):
    """The output is not a choice among Ψ, so there are no Python hooks."""

    name = "regression"
    target = Target.NUMBER
    outside_objective = ScoringProblem.outside_objective | {"digits"}
    measure = "mean_absolute_error"
    greater_is_better: ClassVar[Mapping[str, bool]] = dict.fromkeys(
        ["mean_absolute_error", "root_mean_squared_error"], False
    )
    refusals: ClassVar[Mapping[Capability, str]] = dict.fromkeys(
        (Capability.INFERENCE, Capability.LIKELIHOOD, Capability.COUNTS),
        "its output is a number, not the best of some choices",
    )
    options = (
        Automatic("tube", 0.1, "Errors up to this size cost nothing.", minimum=0),
        Option("cost_factor", 1.0, "Multiplies the cost of predicting too low.", minimum=0),
        Option("bias", "free", "The intercept.", choices=("free", "none")),
        *TABLE_OPTIONS,
        SCALE,
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    # Of the targets: what is taken off them, their spread, and the gap to stop at, if not relative.
    shift: float
    spread: float
    epsilon: float | None
    typical_cost: float

    def coupling(self) -> str | Message | None:
        return Message(FREE_BIAS, "none") if self.settings["bias"] == "free" else super().coupling()

    def read_vectors(self, source: Source, pool: Pool) -> LabelledVectors:
        lines = read_lines(source, pool.map)
        targets = _coded(svmlight.read_grades(source, lines, required=True).tolist())
        return labelled_vectors(source, replace(lines, labels=targets))

    def of_table(self, table: Table, schema: Schema) -> LabelledVectors:
        targets = answers.targets(table, schema.names(LABEL)[0])
        return LabelledVectors.of_table(table, schema, _coded(targets.tolist()))

    def dataset(self, examples: Examples) -> LabelledVectors:
        return LabelledVectors.of(examples, _coded)

    def statistics(self, data: TrainingData) -> tuple[int, Gathered]:
        """Quantiles need all the targets."""
        return len(data.examples), Gathered([_targets(data)[data.examples.costs > 0]])

    def fit(self, statistics: tuple[int, Gathered], purpose: Purpose) -> Fitting[None]:
        require_plain_rule(purpose.rule, "regression")
        if not len(targets := np.concatenate(statistics[1])):
            raise InputError("every example has cost 0.")
        centre, spread, settings = float(np.median(targets)), _spread(targets), self.settings
        yield from self.fit_space(purpose, lambda data: _targets(data) - centre)
        self.summarise(counted(statistics[0], "example"))
        if settings["tube"] == AUTO:
            settings["tube"] = rounded(TUBE * spread)
        remoteness = abs(centre) / (spread or abs(centre) * 1e-9 or 1.0)
        self.digits = min(DIGITS + int(math.log10(max(remoteness, 1))), MOST_DIGITS)
        # A free bias takes up any shift of the targets, and the solvers work best near 0.
        self.shift = centre if settings["bias"] == "free" and remoteness > FAR else 0.0
        # A wild target's slack would swamp the relative gap, and any w would be within it.
        is_swamped = np.mean(np.abs(targets - centre)) > 2 * spread > 0
        self.epsilon = SPARE_GAP * spread if is_swamped else None
        self.spread, self.typical_cost = spread or 1.0, (yield from typical_weight())

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        settings, typical = self.settings, (self.spread, self.typical_cost)
        is_free, targets = settings["bias"] == "free", _targets(data) - self.shift
        # A line is two inequalities, so the unit 2 gives the mean over the lines.
        hinges = Hinges(self.embedding(data), 2, 0, is_free, rule, *typical, data.is_whole)
        sides = regression(targets, data.examples.costs, settings["cost_factor"], settings["tube"])
        task = _shifted(hinges.task(sides), self.shift)
        return replace(task, hints=task.hints._replace(epsilon=self.epsilon))

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return list(self.values(self.vectors(inputs), w, pool).tolist())

    def serving_plan(self) -> dict[str, Any] | None:
        return self.plan_for("number", [], 1.0)

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        inputs, targets = sides(examples, _coded)
        found = self.values(self.vectors(inputs), w, pool)
        return score_numbers(np.array(targets.tolist(), np.float64), found)

    def get_state(self) -> dict[str, Any]:
        return {"digits": self.digits, **super().get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.digits = stored.whole(state.get("digits", DIGITS), DIGITS, MOST_DIGITS)
        super().set_state(state)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        if compared := self.compared(gold, predictions):
            return score_numbers(*compared.numbers()).at(compared.gold.lines)
        lines = read_lines(gold)
        targets = svmlight.read_grades(gold, lines, required=True)
        found = read_scores(predictions, gold, lines.numbers)
        return score_numbers(targets, found).at(lines.numbers)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        return score_numbers(np.array(_coded(gold).tolist()), np.array(_coded(predicted).tolist()))


def _targets(data: TrainingData) -> Floats:
    return data.encoded("targets", lambda: np.array(data.examples.labels.tolist()))


def _spread(targets: Floats) -> float:
    """Return the standard deviation, with the wildest targets pulled in to the others."""
    low, high = np.percentile(targets, [25, 75])
    reach = WILD * (high - low) or np.inf
    return float(np.std(targets.clip(low - reach, high + reach)))


def _shifted(task: Task, shift: float) -> Task:
    def set_intercept(weights: Floats, w: Floats) -> None:
        assert task.complete is not None
        task.complete(weights, w)
        weights[-1] += shift

    return replace(task, complete=set_intercept) if shift else task


def _coded(outputs: Iterable[Any]) -> Coded:
    try:
        coded = Coded.of(map(float, outputs))
    except (TypeError, ValueError) as error:
        raise InputError(f"an output must be a number: {error}.") from None
    if not (np.abs(coded.names) <= 1e100).all():
        raise InputError("an output must be finite, and at most 1e100.")
    return coded
