"""An order for the lines of each query, scaled as in SVM-rank (Joachims 2002, 2006)."""

import logging
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.dataset import Dataset, Examples, TrainingData, rows_of
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.core.statistics import Fitting, Mean
from svmstruct_py.core.task import Hints, Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.vector.pair_oracle import PairOracle
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.frames import is_frame
from svmstruct_py.data_formats.datasets.label_lines import read_scores
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Vectors, offsets_of
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.features.scaling import SCALE, Scaling
from svmstruct_py.metrics.rankings import Pairs, score_rankings
from svmstruct_py.problems.base import (
    MIN_COUNT,
    NO_QIDS,
    CutQids,
    require_plain_rule,
    warn_of_shared_slacks,
)
from svmstruct_py.problems.vector.groups import groups_in_memory
from svmstruct_py.problems.vector.lines import read_lines
from svmstruct_py.problems.vector.problem import ScoringProblem
from svmstruct_py.problems.vector.tables import answers, files
from svmstruct_py.problems.vector.tables.options import QUERY_COLUMN, TABLE_OPTIONS
from svmstruct_py.problems.vector.tables.roles import Target
from svmstruct_py.problems.vector.tables.schema import LABEL, QUERY, Schema

log = logging.getLogger(__name__)

STRENGTH = 1.0
LARGE_QUERY = 1000
# A feature with less of its variance within the queries is scaled by that part alone.
LEAST_SHARE, ROUNDING = 0.1, 1e-12
MEASURING = ("learn", "evaluate")


@dataclass(eq=False, repr=False)
class Queries(Dataset):
    vectors: Vectors
    starts: Indices
    grades: Floats
    qids: CutQids = NO_QIDS
    schema: Schema | None = None

    @classmethod
    def of(cls, vectors: Vectors, grades: Floats, order: Indices, starts: Indices) -> "Queries":
        is_in_order = (np.diff(order) > 0).all()
        return cls(vectors if is_in_order else vectors.take(order), starts, grades[order])

    def take(self, chosen: Indices) -> "Queries":
        rows, starts = rows_of(self.starts, chosen)
        return Queries(self.vectors.take(rows), starts, self.grades[rows], schema=self.schema)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def example(self, index: int) -> tuple[Any, Any]:
        first, end = self.starts[index : index + 2]
        return self.vectors.slice(first, end).tolist(), self.grades[first:end].tolist()


class RankProblem(ScoringProblem[Sequence[Any], Sequence[float]]):
    """An input is a query's vectors. Its output is a grade for each, and a prediction a score.

    Ψ depends on which pairs the grades order, so there are no Python hooks.
    """

    name = "rank"
    target = Target.GRADE
    outside_objective = ScoringProblem.outside_objective | {"no_relevant", "gain"}
    measure = "swapped_pairs"
    greater_is_better: ClassVar[Mapping[str, bool]] = {measure: False}
    refusals: ClassVar[Mapping[Capability, str]] = {
        Capability.LIKELIHOOD: "the sum over all orders of a query has no quick form",
        Capability.COUNTS: "an order has no events to count",
    }
    options = (
        Option(
            "loss",
            "swapped-pairs",
            "A query's swapped pairs, as a count or as a fraction.",
            choices=("swapped-pairs", "swapped-fraction"),
            methods=("svm", "perceptron"),
        ),
        Option(
            "no_relevant",
            "zero",
            "MAP and NDCG of a query with no grade above 0.",
            choices=("zero", "one", "skip"),
            commands=MEASURING,
        ),
        Option(
            "gain",
            "linear",
            "Of NDCG: the grade, or 2^grade - 1.",
            choices=("linear", "exponential"),
            commands=MEASURING,
        ),
        *TABLE_OPTIONS,
        QUERY_COLUMN,
        SCALE,
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    def read_vectors(self, source: Source, pool: Pool) -> Queries:
        lines = read_lines(source, pool.map)
        grades = svmlight.read_grades(source, lines, required=True)
        order, starts = svmlight.group_by_qid(source, lines)
        warn_of_shared_slacks(source, lines)
        if len(priced := lines.numbers[lines.costs != 1]):
            log.warning("%s", source.error(priced[0], "cost is ignored in a ranking."))
        qids = CutQids.of(source, lines.qids, lines.numbers)
        return replace(Queries.of(lines.vectors, grades, order, starts), qids=qids)

    def of_table(self, table: Table, schema: Schema) -> Queries:
        grades = answers.targets(table, schema.names(LABEL)[0])
        order, starts = files.queries(table, schema.names(QUERY)[0])
        return replace(Queries.of(schema.vectors(table), grades, order, starts), schema=schema)

    def dataset(self, examples: Examples) -> Queries:
        return as_queries(examples)

    def statistics(self, data: TrainingData) -> tuple[Any, ...]:
        sizes, (pairs, units) = np.diff(data.examples.starts), self._pairs(data)
        unit = Mean(np.sum(units * pairs.counts), int(pairs.counts.sum()))
        return len(sizes), int(sizes.sum()), sizes[pairs.counts > 0].sum(), unit, data.examples.qids

    def fit(self, statistics: tuple[Any, ...], purpose: Purpose) -> Fitting[None]:
        require_plain_rule(purpose.rule, "rank")
        n, n_lines, n_paired, mean_unit, _ = statistics
        if not (n_pairs := mean_unit.n):
            raise InputError(
                "no query has two lines with different grades, so there is nothing to rank.",
                hint="The lines of one query share a qid, and a better line has a larger label.",
            )
        yield from self.fit_space(purpose)
        if self.settings["scale"] == "standard" and self.settings["kernel"] == "linear":
            yield from self._scale_within_queries(n_lines)
        unit, strength = mean_unit.value, STRENGTH * n_paired / n_pairs
        self.scale = Scale(unit, 2 * unit**2 * self.variance, strength, n_lines)
        self.summarise(
            counted(n, "query", "queries"), counted(n_lines, "line"), counted(n_pairs, "pair")
        )

    def _scale_within_queries(self, n_lines: int) -> Fitting[None]:
        """Ψ has only differences within a query, which the queries' levels must not dwarf."""
        within, total = yield lambda data: _squares(self._rows(data), data.examples.starts)
        shares = np.where(within > ROUNDING * total, within / np.maximum(total, 1e-300), 1)
        factors = np.sqrt(np.where(shares < LEAST_SHARE, shares, 1))
        if (scaling := self.features.scaling) and (factors < 1).any():
            scaling = Scaling(scaling.centres, scaling.units * factors, scaling.limits / factors)
            self.features, within = FeatureIds(self.features.ids, scaling), within / factors**2
        self.variance = float(within.sum()) / n_lines or self.variance

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        embedding, (pairs, units), starts = (
            self.embedding(data),
            self._pairs(data),
            data.examples.starts,
        )
        return Task(
            PairOracle(embedding.rows, starts, pairs.levels, units),
            np.ones(len(units)),
            self.scale,
            kernel=embedding.kernel(1, starts),
            hints=Hints(large_cuts=bool(np.diff(starts).max() > LARGE_QUERY)),
        )

    def row_costs(self, data: TrainingData) -> Floats:
        return np.ones(len(data.examples.grades))

    def _pairs(self, data: TrainingData) -> tuple[Pairs, Floats]:
        """Return the ordered pairs, and the loss of swapping one in each query."""
        pairs = data.encoded("pairs", lambda: Pairs.of(data.examples.grades, data.examples.starts))
        is_fraction = self.settings["loss"] == "swapped-fraction"
        return pairs, np.ones(len(pairs.counts)) / (
            np.maximum(pairs.counts, 1) if is_fraction else 1
        )

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        if is_frame(inputs):
            return list(self.values(self.vectors(inputs), w, pool).tolist())
        vectors, starts = groups_in_memory(inputs, "query", self.vectors)
        scores = self.values(vectors, w, pool).tolist()
        return [scores[starts[k] : starts[k + 1]] for k in range(len(starts) - 1)]

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        if compared := self.compared(gold, predictions):
            (grades, scores), (order, starts) = compared.numbers(), compared.queries()
            return self._score(grades[order], scores[order], starts).at(compared.gold.lines[order])
        lines = read_lines(gold)
        grades = svmlight.read_grades(gold, lines, required=True)
        order, starts = svmlight.group_by_qid(gold, lines)
        scores = read_scores(predictions, gold, lines.numbers)
        return self._score(grades[order], scores[order], starts).at(lines.numbers[order])

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        sizes = [len(y) if isinstance(y, Sized) else 0 for y in gold]
        grades, scores = _by_query(gold, sizes, "grade"), _by_query(predicted, sizes, "score")
        return self._score(grades, scores, offsets_of(sizes))

    def check_examples(self, examples: Examples, w: Floats) -> None:
        if not self.schema:
            self.check(as_queries(examples).vectors)

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        queries = as_queries(examples)
        return self._score(queries.grades, self.values(queries.vectors, w, pool), queries.starts)

    def _score(self, grades: Floats, scores: Floats, starts: Indices) -> Evaluation:
        conventions = self.settings["gain"], self.settings["no_relevant"]
        return score_rankings(grades, scores, starts, *conventions)


def _squares(rows: FeatureRows, starts: Indices) -> tuple[Floats, Floats]:
    """Return each feature's squared distances from its queries' means, and from 0."""
    (features, values), sizes, size = rows.entries(), np.diff(starts), rows.n_features
    queries = np.repeat(np.arange(len(sizes)), np.diff(rows.arrays()[0][starts]))
    owners, cells = queries * size + features, np.arange(min(len(sizes) * size, 4 * len(values)))
    if len(cells) < len(sizes) * size:
        cells, owners = np.unique(owners, return_inverse=True)
    sums, total = np.bincount(owners, values, len(cells)), np.bincount(features, values**2, size)
    between = np.bincount(cells % size, sums**2 / sizes[cells // size], size)
    return np.maximum(total - between, 0), np.asarray(total, np.float64)


def as_queries(examples: Examples) -> Queries:
    if isinstance(examples, Queries):
        return examples
    vectors, starts = groups_in_memory((x for x, _ in examples), "query")
    return Queries(vectors, starts, _by_query((y for _, y in examples), np.diff(starts), "grade"))


def _by_query(outputs: Iterable[Any], sizes: Iterable[int], noun: str) -> Floats:
    numbers = []
    for query, (y, size) in enumerate(zip(outputs, sizes, strict=True), 1):
        try:
            numbers.append(np.array(y, np.float64))
        except (TypeError, ValueError):
            numbers.append(np.zeros(0))
        if not size or numbers[-1].shape != (size,) or not np.isfinite(numbers[-1]).all():
            raise InputError(f"query {query} needs a vector, and a finite {noun} for each.")
    return np.concatenate(numbers)
