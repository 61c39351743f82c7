"""A set of labels for each vector, learned jointly (Finley and Joachims 2008) or one by one."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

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
from svmstruct_py.core.statistics import Distinct, Fitting, Mean, View, typical_weight
from svmstruct_py.core.task import CountTask, LikelihoodTask, Task, Tasks
from svmstruct_py.core.weights import WeightBlock, label_names
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.inference.label_set.decoder import LabelSearch
from svmstruct_py.cython_ext.inference.label_set.forest import Forest
from svmstruct_py.cython_ext.inference.label_set.likelihood import (
    LabelSetLikelihood,
    label_marginals,
)
from svmstruct_py.cython_ext.inference.label_set.oracle import LabelSetOracle, LabelSets
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import format_label_sets, read_predictions
from svmstruct_py.data_formats.datasets.label_lists import read_label_lists
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.features.columns import Columns
from svmstruct_py.features.counting import LAPLACE, log_odds
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.features.kernels.spaces import Embedding
from svmstruct_py.features.scaling import SCALE
from svmstruct_py.metrics.label_sets import score_label_sets
from svmstruct_py.problems.base import (
    MIN_COUNT,
    as_mapping,
    require_format,
)
from svmstruct_py.problems.binary import tasks
from svmstruct_py.problems.multilabel.pairs import FEW_LABELS, PAIRS, choose_search, search_for
from svmstruct_py.problems.multilabel.sets import (
    as_lists,
    as_mask,
    labels_of,
    names_of,
    sets_in_memory,
)
from svmstruct_py.problems.vector.bias import BIAS_VALUE, bias_value
from svmstruct_py.problems.vector.problem import (
    LabelledVectors,
    VectorProblem,
    labelled_vectors,
    refuse_title,
    sides,
)

STRENGTH, CRF_STRENGTH = 3.0, 10.0
UNEVEN = 0.2
MEASURES = {"hamming": "hamming_loss", "f1": "example_f1", "macro-f1": "macro_f1"}


class MultilabelProblem(VectorProblem[Any, Collection[Label]]):
    """w is (features, labels), then the labels' biases, then the pairs' weights."""

    name = "multilabel"
    greater_is_better: ClassVar[Mapping[str, bool]] = {"hamming_loss": False}
    options = (
        Option(
            "loss",
            "hamming",
            "Wrong labels; 1 - F1 of each example; or F1 over the sample, label by label.",
            choices=("hamming", "f1", "macro-f1"),
            methods=("svm",),
        ),
        Option(
            "pairs",
            None,
            f"The label pairs with a weight (default: all up to {FEW_LABELS} labels, else tree).",
            choices=PAIRS,
        ),
        Option("bias", "regularised", "The intercept.", choices=("regularised", "none")),
        BIAS_VALUE,
        SCALE,
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    labels: Labels
    search: LabelSearch

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        bias_value(self.settings)
        self.apart = self.settings["loss"] == "macro-f1"
        if self.apart and self.settings["pairs"] not in (None, "none"):
            raise UsageError(
                Message("{loss:macro-f1} trains each label apart, so it has no {pairs}.")
            )

    @property
    def bias(self) -> float:
        return bias_value(self.settings)

    @property
    def has_hooks(self) -> bool:
        return not self.apart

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
        if self.apart or columns.is_dense:
            return np.inf
        mean = (yield lambda data: Mean.of(rows(data).squared_norms())).value
        deviation = yield lambda data: Mean.of(np.abs(rows(data).squared_norms() - mean))
        if deviation.value <= UNEVEN * mean:
            return np.inf
        scaled: Columns = yield lambda data: Columns.of(rows(data))
        return scaled.usual_unit() ** 2

    def layout(self) -> tuple[int, int]:
        return len(self.labels), len(self.labels) + len(self.search.edges)

    def read(self, source: Source, pool: Pool) -> LabelledVectors:
        lines = svmlight.read_all(source, pool.map)
        sets = read_label_lists(source, lines.labels, lines.numbers)
        refuse_title(source, lines)
        return labelled_vectors(source, replace(lines, labels=sets))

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
        pairs = "none" if self.apart or is_counted else self.settings["pairs"]
        self.search = yield from choose_search(pairs, len(self.labels), self._truth)
        yield from self.fit_space(purpose)
        typical = 1.0
        if self.settings["loss"] == "f1":
            typical = (
                yield lambda data: Mean.of(1 / (2 * self._truth(data).sum(axis=1) + 1))
            ).value
        self.scale = Scale(typical, self.variance, STRENGTH, cost=(yield from typical_weight()))
        counts = [counted(n, "example"), counted(len(self.labels), "label")]
        if not self.apart:
            n_pairs, is_tree = len(self.search.edges), isinstance(self.search, Forest)
            counts.append(counted(n_pairs, "pair") + " in a tree" * (is_tree and n_pairs > 0))
        self.summarise(*counts)

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task | Tasks:
        embedding, truth = self.embedding(data), self._truth(data)
        if self.apart:
            return self._by_label(embedding, truth, rule)
        is_f1, width = self.settings["loss"] == "f1", len(self.labels)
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
            w = np.column_stack([log_odds(rows, on, costs, smoothing or LAPLACE) for on in truth.T])
            w[-1] /= self.bias or np.inf
            return w.ravel()

        return CountTask(log_probabilities)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self._decide(self.vectors(inputs), w, pool, Decoding())[0]

    def predict_least_loss(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self._decide(self.vectors(inputs), w, pool, Decoding(least_loss=True))[0]

    def marginals(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        rows = self._decide(self.vectors(inputs), w, pool, Decoding(marginals=True))[1]
        return [dict(zip(self.labels.names, row, strict=True)) for row in rows.tolist()]

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        require_format(source, ("multilabel", "svmlight", "svmhmm"))
        given: set[str] = set()
        for lines in self.read_test(source):
            labels = svmlight.without_placeholders(lines).labels
            read_label_lists(source, labels, lines.numbers)
            given.update(name.strip() for field in lines.labels.names for name in field.split(","))
            yield format_label_sets(*self._decide(lines.vectors, w, pool, decoding))
        self.labels.warn_of_unseen(given, source.name)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        lines = svmlight.read_all(gold)
        true_sets = read_label_lists(gold, lines.labels, lines.numbers)
        found = read_predictions(predictions, gold, lines.numbers)
        found_sets = read_label_lists(predictions, found.labels, found.numbers)
        labels = labels_of(true_sets, found_sets)
        masks = as_mask(true_sets, labels), as_mask(found_sets, labels)
        names = [str(name) for name in labels.names]
        return score_label_sets(names, *masks, max(len(labels), found.n_scores))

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
        return MEASURES[self.settings["loss"]]

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        inputs, gold = sides(examples, sets_in_memory)
        found = sets_in_memory(self.predict(inputs, w, pool))
        labels = labels_of(Coded.of([tuple(self.labels.names)]), gold)
        masks = as_mask(gold, labels), as_mask(found, labels)
        occurs = (masks[0] | masks[1]).any(axis=0)
        names = [str(labels.names[k]) for k in np.flatnonzero(occurs)]
        return score_label_sets(names, masks[0][:, occurs], masks[1][:, occurs], len(labels))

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
        return LabelSets(self.row(x), self.bias, self.search)

    def _mask(self, y: Collection[Label]) -> Mask:
        return as_mask(sets_in_memory([y]), self.labels)

    def _decide(
        self, vectors: Vectors, w: Floats, pool: Pool, decoding: Decoding
    ) -> tuple[list[list[Label]], Floats]:
        rows, w = self.linearise(vectors, w, pool)
        sets = LabelSets(rows, self.bias, self.search)
        on, scores = sets.predict(w)
        if decoding.needs_probabilities:
            marginals = label_marginals(sets, w)
            on = marginals > 0.5 if decoding.least_loss else on
            scores = marginals if decoding.marginals else scores
        return as_lists(on, self.labels), scores
