"""A set of labels for each vector, learned jointly (Finley and Joachims 2008) or one by one."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.automatic import Automatic
from svmstruct_py.core.calibration import CALIBRATION_FOLDS, Scored
from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Label, Labels
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.names import Listed, Names
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Decoding, Purpose
from svmstruct_py.core.sparse_vector import W, dense, table_scores
from svmstruct_py.core.statistics import Distinct, Fitting, Mean, View, typical_weight
from svmstruct_py.core.task import CountTask, LikelihoodTask, Task, Tasks
from svmstruct_py.core.weights import WeightBlock, label_names
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.label_set.decoder import LabelSearch
from svmstruct_py.cython_ext.inference.label_set.forest import Forest
from svmstruct_py.cython_ext.inference.label_set.likelihood import (
    LabelSetLikelihood,
    label_marginals,
)
from svmstruct_py.cython_ext.inference.label_set.oracle import LabelSetOracle, LabelSets
from svmstruct_py.cython_ext.solvers.label_coordinates import MOST_LABELS
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import format_label_sets
from svmstruct_py.data_formats.datasets.label_lists import read_label_lists
from svmstruct_py.data_formats.datasets.label_scores import format_best_labels, with_names
from svmstruct_py.data_formats.datasets.n_best import best_columns, ranked
from svmstruct_py.data_formats.datasets.table import Table
from svmstruct_py.data_formats.datasets.table_predictions import PROBABILITY, SCORE
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.features.columns import Columns
from svmstruct_py.features.counting import LAPLACE, log_odds
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.features.kernels.spaces import Embedding, KernelSpace, identity
from svmstruct_py.features.scaling import SCALE, with_unit_length
from svmstruct_py.metrics.label_sets import DEPTHS
from svmstruct_py.problems.base import MIN_COUNT, as_mapping, require_format
from svmstruct_py.problems.binary import tasks
from svmstruct_py.problems.multilabel import defaults
from svmstruct_py.problems.multilabel.evaluation import (
    needs_names,
    score_file,
    score_sets,
    score_table,
)
from svmstruct_py.problems.multilabel.one_vs_rest import one_vs_rest_task
from svmstruct_py.problems.multilabel.pairs import (
    FEW_LABELS,
    MANY_LABELS,
    PAIRS,
    choose_search,
    search_for,
)
from svmstruct_py.problems.multilabel.sets import (
    as_lists,
    as_mask,
    as_rows,
    labels_of,
    names_of,
    sets_in_memory,
)
from svmstruct_py.problems.vector.bias import BIAS_VALUE, bias_value
from svmstruct_py.problems.vector.calibrated import CalibratedVectors
from svmstruct_py.problems.vector.examples import (
    LabelledVectors,
    labelled_vectors,
    refuse_title,
    sides,
)
from svmstruct_py.problems.vector.lines import read_lines
from svmstruct_py.problems.vector.tables import answers, files
from svmstruct_py.problems.vector.tables.batch import Batch, by_label, choices
from svmstruct_py.problems.vector.tables.options import TABLE_OPTIONS
from svmstruct_py.problems.vector.tables.roles import Target
from svmstruct_py.problems.vector.tables.schema import LABEL, Schema

CRF_STRENGTH = 10.0
SCORES_A_BLOCK = 1 << 18
MEASURES = {"f1": "example_f1", "macro-f1": "macro_f1"}


class MultilabelProblem(CalibratedVectors[Any, Collection[Label]]):
    """w is (features, labels), then the labels' biases, then the pairs' weights."""

    name = "multilabel"
    target = Target.SET
    greater_is_better: ClassVar[Mapping[str, bool]] = {"hamming_loss": False}
    options = (
        Automatic(
            "loss",
            "hamming",
            "Wrong labels; 1 - F1 of each example; or for each label apart, F1 over the sample "
            "or the squared hinge.",
            choices=("hamming", "f1", "macro-f1", "squared-hinge"),
            methods=("svm",),
        ),
        Option(
            "pairs",
            None,
            f"The label pairs with a weight (default: all up to {FEW_LABELS} labels, tree up to "
            f"{MANY_LABELS}, else none).",
            choices=PAIRS,
        ),
        Option("bias", "regularised", "The intercept.", choices=("regularised", "none")),
        BIAS_VALUE,
        CALIBRATION_FOLDS,
        *TABLE_OPTIONS,
        replace(
            SCALE,
            help="Standardise the features, give each row the length 1, or take them as they are.",
            choices=("standard", "unit", "none"),
        ),
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    decodings = ("n_best",)

    labels: Labels
    search: LabelSearch

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        bias_value(self.settings)
        self.apart = self.settings["loss"] == "macro-f1"
        if self._is_by_label and self.settings["pairs"] not in (None, "none"):
            text = "{loss:{}} trains each label apart, so it has no {pairs}."
            raise UsageError(Message(text, self.settings["loss"]))

    @property
    def _is_by_label(self) -> bool:
        return self.settings["loss"] in ("macro-f1", "squared-hinge")

    @property
    def bias(self) -> float:
        return bias_value(self.settings)

    @property
    def has_hooks(self) -> bool:
        return not self._is_by_label

    @property
    def has_independent_tasks(self) -> bool:
        return bool(self.apart)

    def coupling(self) -> str | Message | None:
        return (
            Message("{loss:macro-f1} is over the whole sample")
            if self.apart
            else super().coupling()
        )

    @property
    def has_unit_features(self) -> bool:  # type: ignore[override]
        return not self.apart and self.settings["kernel"] == "linear"

    def informative_variance(
        self, columns: Columns, rows: View[FeatureRows], targets: object
    ) -> Fitting[float]:
        """A rare label hangs on a few rare words, and long texts and common words hide those.

        So in text whose rows are not normalised, C follows the size of one word's value.
        """
        if self._is_by_label or columns.is_dense or not (yield from defaults.are_uneven(rows)):
            return np.inf
        scaled: Columns = yield lambda data: Columns.of(rows(data))
        return scaled.usual_unit() ** 2

    @property
    def takes_sparse_weights(self) -> bool:
        return not isinstance(self.space, KernelSpace)

    def layout(self) -> tuple[int, int]:
        return len(self.labels), len(self.labels) + len(self.search.edges)

    def read_vectors(self, source: Source, pool: Pool) -> LabelledVectors:
        lines = read_lines(source, pool.map)
        sets = read_label_lists(source, lines.labels, lines.numbers)
        refuse_title(source, lines)
        return labelled_vectors(source, replace(lines, labels=sets))

    def of_table(self, table: Table, schema: Schema) -> LabelledVectors:
        return LabelledVectors.of_table(table, schema, answers.sets(table, schema.names(LABEL)))

    def dataset(self, examples: Examples) -> LabelledVectors:
        examples = LabelledVectors.of(examples, sets_in_memory)
        return examples.for_whole_sample("macro-f1") if self.apart else examples

    def statistics(self, data: TrainingData) -> tuple[int, Distinct]:
        return len(data.examples), names_of(data.examples.labels)

    def fit(self, statistics: tuple[int, Distinct], purpose: Purpose) -> Fitting[None]:
        is_counted = purpose.capability is Capability.COUNTS
        if is_counted and self.settings["pairs"] not in (None, "none"):
            raise UsageError(Message("naive Bayes takes each label apart, so it has no {pairs}."))
        n, self.labels = statistics[0], Labels(statistics[1], numeric=True)
        if not len(self.labels):
            raise InputError("no example has a label.", hint="Each line is: 3,7 id:value ...")
        defaults.choose_loss(self.settings, len(self.labels), purpose.rule)
        yield from defaults.choose_unit_length(self.settings, self.training_vectors)
        pairs = "none" if self._is_by_label or is_counted else self.settings["pairs"]
        self.search = yield from choose_search(pairs, len(self.labels), self._truth)
        yield from self.fit_space(purpose)
        typical = 1.0
        if self.settings["loss"] == "f1":
            typical = (
                yield lambda data: Mean.of(1 / (2 * self._truth(data).sum(axis=1) + 1))
            ).value
        strength = defaults.strength(self.settings["loss"], self.space.size, n)
        self.scale = Scale(typical, self.variance, strength, cost=(yield from typical_weight()))
        counts = [counted(n, "example"), counted(len(self.labels), "label")]
        if not self._is_by_label:
            n_pairs, is_tree = len(self.search.edges), isinstance(self.search, Forest)
            counts.append(counted(n_pairs, "pair") + " in a tree" * (is_tree and n_pairs > 0))
        self.summarise(*counts)

    def training_vectors(self, data: TrainingData) -> Vectors:
        vectors = super().training_vectors(data)
        if self.settings["scale"] != "unit":
            return vectors
        return data.encoded("unit length", lambda: with_unit_length(vectors))

    def _scaled(self, vectors: Vectors) -> Vectors:
        return with_unit_length(vectors) if self.settings["scale"] == "unit" else vectors

    def check(self, vectors: Vectors) -> None:
        super().check(self._scaled(vectors))

    def _is_one_vs_rest(self, rule: Violation) -> bool:
        loss = self.settings["loss"]
        is_hinge = loss == "hamming" and rule == Violation() and not len(self.search.edges)
        return loss == "squared-hinge" or (is_hinge and len(self.labels) > MANY_LABELS)

    def n_held_weights(self, purpose: Purpose) -> int:
        is_split = purpose.capability is Capability.ORACLE and self.takes_sparse_weights
        if is_split and (self.apart or self._is_one_vs_rest(purpose.rule)):
            return self.space.size * min(MOST_LABELS, len(self.labels))
        return self.size_psi

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task | Tasks:
        embedding, loss = self.embedding(data), self.settings["loss"]
        if self._is_one_vs_rest(rule):
            sets, costs = as_rows(data.examples.labels, self.labels), data.examples.costs
            return one_vs_rest_task(
                embedding, sets, costs, self.scale, self.bias, loss == "squared-hinge"
            )
        truth = self._truth(data)
        if self.apart:
            return self._by_label(embedding, truth, rule)
        is_f1, width = loss == "f1", len(self.labels)
        if isinstance(self.search, Forest) and (is_f1 or rule != Violation()):
            needed = data.pool.threads * width**2 * (int(truth.sum(axis=1).max()) + 1)
            require_memory(
                needed, "the search", Message("Use {loss:hamming} with a rescaled margin.")
            )
        oracle = LabelSetOracle(
            LabelSets(embedding.rows, self.bias, self.search), truth, is_f1, rule
        )
        return Task(oracle, data.examples.costs, self.scale, kernel=embedding.kernel(width))

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        sets = LabelSets(self.embedding(data).rows, self.bias, self.search)
        scale = replace(self.scale, loss=1.0, strength=CRF_STRENGTH)
        return LikelihoodTask(
            LabelSetLikelihood(sets, self._truth(data)), data.examples.costs, scale
        )

    def bind_counts(self, data: TrainingData) -> CountTask:
        rows, truth = self.counted_rows(data, costs := data.examples.costs), self._truth(data)

        def log_probabilities(smoothing: float | None) -> Floats:
            added, groups = smoothing or LAPLACE, self.groups()
            w = np.column_stack([log_odds(rows, on, costs, added, groups) for on in truth.T])
            w[-1] /= self.bias or np.inf
            return w.ravel()

        return CountTask(log_probabilities)

    def decide(
        self, vectors: Vectors, w: W, pool: Pool, decoding: Decoding
    ) -> Iterator[tuple[Mask, Floats]]:
        """Yield which labels are on, and their scores, for a few vectors at a time."""
        (rows, w), width = self.linearise(self._scaled(vectors), w, pool), len(self.labels)
        tail = dense(w[rows.n_features * width :])
        for start in range(0, rows.n_rows, step := SCORES_A_BLOCK // width + 1):
            own = rows.take(np.arange(start, min(start + step, rows.n_rows)))
            # Each row is a feature of its own, whose weights are its scores.
            sets = LabelSets(identity(own.n_rows), self.bias, self.search)
            own_w = np.append(table_scores(own, w, width, pool), tail)
            on, scores = sets.predict(own_w)
            if decoding.needs_probabilities:
                fitted = self.calibration
                marginals = fitted.chances(scores) if fitted else label_marginals(sets, own_w)
                on = marginals > 0.5 if decoding.least_loss else on
                scores = marginals if decoding.marginals else scores
            yield on, scores

    def calibration_strata(self, examples: Examples) -> Indices:
        return np.where(LabelledVectors.of(examples).costs > 0, 0, -1)

    def label_counts(self, examples: Examples) -> Indices:
        sets = as_rows(LabelledVectors.of(examples).labels, self.labels)
        return np.bincount(sets.arrays()[1], minlength=len(self.labels))

    def for_share(self, share: float) -> CalibratedVectors[Any, Collection[Label]]:
        """A share may have fewer labels, which must not change the kind of pairs."""
        own, kind = super().for_share(share), "tree" if isinstance(self.search, Forest) else "all"
        own.settings["pairs"] = kind if len(self.search.edges) else "none"
        return own

    def scored(self, examples: Examples, w: Any, pool: Pool, like: Any) -> Scored:
        own, places = LabelledVectors.of(examples), like.labels.encode_known(self.labels.names)
        scores, weights = np.zeros((2, len(own), len(like.labels)))
        blocks = self.decide(own.vectors, w, pool, Decoding())
        scores[:, places] = np.vstack([block for _, block in blocks])
        weights[:, places] = own.costs[:, None]
        return Scored(scores, as_mask(own.labels, like.labels), weights)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.decode(inputs, w, pool, Decoding())

    def decode(self, inputs: Iterable[Any], w: Floats, pool: Pool, decoding: Decoding) -> list[Any]:
        """The n best are labels, and not sets."""
        found, names = list[Any](), self.labels.names
        for on, scores in self.decide(self.vectors(inputs), w, pool, decoding):
            if decoding.n_best:
                found += ranked(names, scores, decoding.n_best)
            elif decoding.marginals:
                found += [dict(zip(names, row, strict=True)) for row in scores.tolist()]
            else:
                found += as_lists(on, self.labels)
        return found

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        if self.schema:
            for batch in files.read_test(source, self.schema):
                yield self._format_rows(batch, w, pool, decoding)
            return
        require_format(source, self.formats("multilabel", "svmlight", "svmhmm", "extreme"))
        given, names, k = set[str](), self.labels.names, decoding.n_best
        is_unnamed = not k and not source._is_continuation and needs_names(self.labels)
        for lines in self.read_test(source):
            labels = svmlight.without_placeholders(lines).labels
            read_label_lists(source, labels, lines.numbers)
            given.update(name.strip() for field in lines.labels.names for name in field.split(","))
            for on, scores in self.decide(lines.vectors, w, pool, decoding):
                sets = as_lists(on, self.labels)
                if k:
                    yield format_best_labels(sets, ranked(names, scores, k))
                    continue
                text = format_label_sets(sets, scores)
                yield with_names(text, names) if is_unnamed else text
                is_unnamed = False
        self.labels.warn_of_unseen(given, source.name)

    def _format_rows(self, batch: Batch, w: Floats, pool: Pool, decoding: Decoding) -> bytes:
        blocks = zip(*self.decide(batch.vectors, w, pool, decoding), strict=True)
        (on, scores), names = map(np.vstack, blocks), self.labels.names
        if decoding.n_best:
            shown = choices(ranked(names, scores, decoding.n_best))
        else:
            shown = by_label(PROBABILITY if decoding.marginals else SCORE, names, scores)
        return batch.format_sets(as_lists(on, self.labels), names, shown)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        if compared := self.compared(gold, predictions):
            return score_table(compared, getattr(self, "labels", None)).at(compared.gold.lines)
        lines = read_lines(gold)
        sets = read_label_lists(gold, lines.labels, lines.numbers)
        trained = getattr(self, "labels", None)
        return score_file(predictions, gold, lines.numbers, sets, trained).at(lines.numbers)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        n_labels = len(getattr(self, "labels", ()))
        return score_sets(sets_in_memory(gold), sets_in_memory(predicted), n_labels, None)

    def psi(self, x: Any, y: Collection[Label]) -> dict[int, float]:
        return as_mapping(*self._sets(x).psi(0, self._mask(y)[0]))

    def loss(self, y: Collection[Label], candidate: Collection[Label]) -> float:
        truth, found = self._mask(y), self._mask(candidate)
        size = truth.sum() + found.sum() if self.settings["loss"] == "f1" else 1
        return float(np.sum(truth != found) / max(size, 1))

    def find_most_violated_constraint_general(
        self, x: Any, y: Collection[Label], w: Floats, violation: Violation
    ) -> list[Label]:
        is_f1 = self.settings["loss"] == "f1"
        oracle = LabelSetOracle(self._sets(x), self._mask(y), is_f1, violation)
        return as_lists(oracle.find(0, w)[None], self.labels)[0]

    @property
    def measure(self) -> str:
        return MEASURES.get(self.settings["loss"], "hamming_loss")

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        inputs, gold = sides(examples, sets_in_memory)
        found, best = list[tuple[Label, ...]](), []
        for on, scores in self.decide(self.vectors(inputs), w, pool, Decoding()):
            found += map(tuple, as_lists(on, self.labels))
            best.append(best_columns(scores, DEPTHS[-1]))
        ranks = self.labels.decode(np.vstack(best).astype(np.int32))
        n_labels = len(self.labels) + len(self.labels.unseen(labels_of(gold).names))
        return score_sets(gold, Coded.of(found), n_labels, ranks)

    def column_names(self) -> Names:
        return label_names(self.labels)

    def weight_blocks(self) -> list[WeightBlock]:
        labels, edges = label_names(self.labels), np.sort(self.search.edges, axis=1).tolist()
        pairs = Listed(
            [f"{labels.names[a]},{labels.names[b]}" for a, b in edges],
            [frozenset((labels.keys[a], labels.keys[b])) for a, b in edges],
        )
        return [*super().weight_blocks(), WeightBlock("label-pairs", pairs)]

    def get_state(self) -> dict[str, Any]:
        forest = self.search.edges if isinstance(self.search, Forest) else None
        return {"labels": self.labels.names, "forest": forest, **super().get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.labels = Labels.from_state(state["labels"], numeric=True)
        if state["forest"] is not None:
            stored.array(state["forest"], np.int32, None, 2)
        self.search = search_for(len(self.labels), state["forest"])
        super().set_state(state)

    def _by_label(self, embedding: Embedding, truth: Mask, rule: Violation) -> Tasks:
        def make(label: int) -> Task:
            sample = tasks.Sample(embedding, np.ascontiguousarray(truth[:, label]), self.bias, rule)
            return tasks.table_task(sample, *tasks.named_loss("f1", *sample.counts, None, None))

        typical = float(np.median(tasks.WRONG / 2 / truth.sum(axis=0)))
        names, scale = list(map(str, self.labels.names)), tasks.table_scale(embedding, typical)
        return Tasks(names, make, scale, threaded=embedding.matrix is not None)

    def _truth(self, data: TrainingData) -> Mask:
        return data.encoded(self.labels, lambda: as_mask(data.examples.labels, self.labels))

    def _sets(self, x: Any) -> LabelSets:
        return LabelSets(
            self.row(self._scaled(self.vectors([x])).tolist()[0]), self.bias, self.search
        )

    def _mask(self, y: Collection[Label]) -> Mask:
        return as_mask(sets_in_memory([y]), self.labels)
