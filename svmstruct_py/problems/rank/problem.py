"""An order for the lines of each query, scaled as in SVM-rank (Joachims 2002, 2006)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Decoding, Purpose
from svmstruct_py.core.statistics import Fitting, Mean
from svmstruct_py.core.task import Hints, Task
from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.vector.pair_oracle import PairOracle
from svmstruct_py.cython_ext.inference.vector.split_oracle import AveragePrecisionOracle, NdcgOracle
from svmstruct_py.data_formats.datasets import svmlight, trec
from svmstruct_py.data_formats.datasets.frames import is_frame
from svmstruct_py.data_formats.datasets.label_lines import read_scores
from svmstruct_py.data_formats.datasets.svmlight_scan import read_comments
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.features.scaling import SCALE, Scaling
from svmstruct_py.metrics.rankings import (
    Pairs,
    discounts_of,
    gains_of,
    mean_pair_cost,
    score_rankings,
)
from svmstruct_py.problems.base import (
    MIN_COUNT,
    CutQids,
    require_format,
    require_plain_rule,
    warn_of_shared_slacks,
)
from svmstruct_py.problems.rank.queries import Queries, as_queries, by_query
from svmstruct_py.problems.rank.splits import Splits
from svmstruct_py.problems.vector.groups import groups_in_memory
from svmstruct_py.problems.vector.lines import read_lines
from svmstruct_py.problems.vector.scoring import ScoringProblem
from svmstruct_py.problems.vector.tables import answers, files
from svmstruct_py.problems.vector.tables.options import QUERY_COLUMN, TABLE_OPTIONS
from svmstruct_py.problems.vector.tables.roles import Target
from svmstruct_py.problems.vector.tables.schema import LABEL, QUERY, Schema

STRENGTH, SPLIT_STRENGTH = 1.0, 0.1
# A tenth of a point. Most of a split's slack is beyond any w, so the relative gap ends a run early.
SPLIT_EPSILON = 0.001
BY_SPLITS, DEPTH = ("ndcg", "map"), 10
LARGE_QUERY = 1000
# A feature with less of its variance within the queries is scaled by that part alone.
LEAST_SHARE, ROUNDING = 0.1, 1e-12
MEASURING = ("learn", "evaluate")


class RankProblem(ScoringProblem[Sequence[Any], Sequence[float]]):
    """An input is a query's vectors. Its output is a grade for each, and a prediction a score.

    Ψ depends on which pairs the grades order, so there are no Python hooks.
    """

    name = "rank"
    target = Target.GRADE
    greater_is_better: ClassVar[Mapping[str, bool]] = {"swapped_pairs": False}
    refusals: ClassVar[Mapping[Capability, str]] = {
        Capability.LIKELIHOOD: "the sum over all orders of a query has no quick form",
        Capability.COUNTS: "an order has no events to count",
    }
    options = (
        Option(
            "loss",
            "swapped-pairs",
            "A query's swapped pairs, as a count or as a fraction; or 1 less its NDCG or its AP.",
            choices=("swapped-pairs", "swapped-fraction", *BY_SPLITS),
            methods=("svm", "perceptron"),
        ),
        Option(
            "no_relevant",
            "zero",
            "MAP, NDCG, MRR and precision of a query with no grade above 0.",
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
        Option(
            "k",
            None,
            f"A further depth for NDCG and precision; that of the loss ndcg (default: {DEPTH}).",
            kind=int,
            minimum=1,
            commands=MEASURING,
        ),
        Option(
            "trec",
            False,
            "Write a TREC run, with each line's qid and the docid in its comment.",
            commands=("classify",),
        ),
        *TABLE_OPTIONS,
        QUERY_COLUMN,
        SCALE,
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    @property
    def outside_objective(self) -> frozenset[str]:  # type: ignore[override]
        of_ndcg = () if self.settings["loss"] == "ndcg" else ("gain", "k")
        return ScoringProblem.outside_objective | {"no_relevant", "trec", *of_ndcg}

    @property
    def measure(self) -> str:
        measures = {"ndcg": f"ndcg_at_{self.settings['k'] or DEPTH}", "map": "map"}
        return measures.get(self.settings["loss"], "swapped_pairs")

    def read_vectors(self, source: Source, pool: Pool) -> Queries:
        lines = read_lines(source, pool.map)
        grades = svmlight.read_grades(source, lines, required=True)
        order, starts = svmlight.group_by_qid(source, lines)
        warn_of_shared_slacks(source, lines)
        qids = CutQids.of(source, lines.qids, lines.numbers)
        return replace(Queries.of(lines.vectors, grades, order, starts, lines.costs), qids=qids)

    def of_table(self, table: Table, schema: Schema) -> Queries:
        grades = answers.targets(table, schema.names(LABEL)[0])
        order, starts = files.queries(table, schema.names(QUERY)[0])
        queries = Queries.of(schema.vectors(table), grades, order, starts, table.costs)
        return replace(queries, schema=schema)

    def dataset(self, examples: Examples) -> Queries:
        return as_queries(examples).weighty()

    def statistics(self, data: TrainingData) -> tuple[Any, ...]:
        queries, (pairs, units) = data.examples, self._pairs(data)
        sizes, costs, totals = np.diff(queries.starts), queries.costs, units * pairs.counts
        unit, cost = Mean(totals.sum(), int(pairs.counts.sum())), totals.sum()
        if (costs != 1).any():
            cost = np.sum(totals * mean_pair_cost(self._gains(queries), costs, queries.starts))
        n_paired = sizes[pairs.counts > 0].sum()
        return len(sizes), int(sizes.sum()), n_paired, unit, cost, queries.qids

    def fit(self, statistics: tuple[Any, ...], purpose: Purpose) -> Fitting[None]:
        require_plain_rule(purpose.rule, "rank")
        n, n_lines, n_paired, mean_unit, cost, _ = statistics
        if not (n_pairs := mean_unit.n):
            wanted = {
                "map": "both a grade above 0 and one that is not",
                "ndcg": "a grade above 0 and a lower one",
            }.get(self.settings["loss"], "two lines with different grades")
            raise InputError(
                f"no query has {wanted}, so there is nothing to rank.",
                hint="The lines of one query share a qid, and a better line has a larger label.",
            )
        yield from self.fit_space(purpose)
        if self.settings["scale"] == "standard" and self.settings["kernel"] == "linear":
            yield from self._scale_within_queries(n_lines)
        strength = SPLIT_STRENGTH if self.settings["loss"] in BY_SPLITS else STRENGTH
        unit, cost = mean_unit.value, float(cost / mean_unit.total) or 1.0
        squared_norm = 2 * unit**2 * self.variance
        self.scale = Scale(unit, squared_norm, strength * n_paired / n_pairs, n_lines, cost)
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
        embedding, starts = self.embedding(data), data.examples.starts
        epsilon = SPLIT_EPSILON * self.scale.cost if self.settings["loss"] in BY_SPLITS else None
        return Task(
            self._oracle(embedding.rows, data),
            np.ones(len(starts) - 1),
            self.scale,
            kernel=embedding.kernel(1, starts),
            hints=Hints(large_cuts=bool(np.diff(starts).max() > LARGE_QUERY), epsilon=epsilon),
        )

    def _oracle(self, rows: FeatureRows, data: TrainingData) -> Oracle:
        starts, costs, loss = data.examples.starts, data.examples.costs, self.settings["loss"]
        if loss not in BY_SPLITS:
            pairs, units = self._pairs(data)
            return PairOracle(rows, starts, pairs.levels, units, costs)
        discounts = discounts_of(self.settings["k"] or DEPTH, starts)
        splits = Splits.of(self._gains(data.examples), costs, starts, discounts)
        if loss == "map":
            return AveragePrecisionOracle(rows, starts, splits.places, splits.weights)
        return NdcgOracle(rows, starts, splits.places, splits.weights, discounts)

    def _gains(self, queries: Queries) -> Floats:
        """Return the grades as far as the loss tells them apart."""
        if self.settings["loss"] == "ndcg":
            return gains_of(queries.grades, queries.starts, self.settings["gain"])
        is_map = self.settings["loss"] == "map"
        return (queries.grades > 0).astype(np.float64) if is_map else queries.grades

    def _pairs(self, data: TrainingData) -> tuple[Pairs, Floats]:
        """Return the ordered pairs, and the typical loss of swapping one in each query."""
        queries = data.examples
        pairs = data.encoded("pairs", lambda: Pairs.of(self._gains(queries), queries.starts))
        is_count = self.settings["loss"] == "swapped-pairs"
        return pairs, np.ones(len(queries)) / (1 if is_count else np.maximum(pairs.counts, 1))

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        """A run is not cut, since the lines of a query may lie apart."""
        finder = super().example_starts(source, training)
        return boundaries.headings(None) if self.settings["trec"] and not training else finder

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        if not self.settings["trec"]:
            return super().write(source, w, pool, decoding)
        if self.schema:
            raise UsageError(Message("{trec} needs SVM-light lines, and the model is for a table."))
        return self._run(source, w, pool)

    def _run(self, source: Source, w: Floats, pool: Pool) -> Iterator[bytes]:
        require_format(source, self.formats())
        comments, documents, scores = read_comments(source), trec.Documents(), [np.zeros(0)]
        for lines in self.read_test(source):
            svmlight.read_grades(source, svmlight.without_placeholders(lines), required=False)
            trec.add_documents(documents, source, lines, comments)
            scores.append(self.values(lines.vectors, w, pool))
        yield from trec.format_run(documents, np.concatenate(scores))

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
        comments = read_comments(gold) if trec.is_run(predictions) else None
        lines = read_lines(gold)
        grades = svmlight.read_grades(gold, lines, required=True)
        order, starts = svmlight.group_by_qid(gold, lines)
        if comments is None:
            scores = read_scores(predictions, gold, lines.numbers)
        else:
            trec.add_documents(documents := trec.Documents(), gold, lines, comments)
            scores = trec.read_run(predictions, gold, documents)
        return self._score(grades[order], scores[order], starts).at(lines.numbers[order])

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        sizes = [len(y) if isinstance(y, Sized) else 0 for y in gold]
        grades, scores = by_query(gold, sizes, "grade"), by_query(predicted, sizes, "score")
        return self._score(grades, scores, offsets_of(sizes))

    def check_examples(self, examples: Examples, w: Floats) -> None:
        if not self.schema:
            self.check(as_queries(examples).vectors)

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        queries = as_queries(examples)
        return self._score(queries.grades, self.values(queries.vectors, w, pool), queries.starts)

    def _score(self, grades: Floats, scores: Floats, starts: Indices) -> Evaluation:
        conventions = (self.settings[name] for name in ("gain", "no_relevant", "k"))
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
