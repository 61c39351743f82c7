"""One of two labels for each vector. w is the features, then the bias."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.core.names import Listed, Names
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import MEAN_LOSS, Capability, Purpose
from svmstruct_py.core.statistics import Distinct, Fitting, typical_weight
from svmstruct_py.core.task import CountTask, LikelihoodTask, Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.label_set.forest import Forest
from svmstruct_py.cython_ext.inference.label_set.likelihood import LabelSetLikelihood
from svmstruct_py.cython_ext.inference.label_set.oracle import LabelSets
from svmstruct_py.cython_ext.inference.vector.hinge_oracle import HingeOracle
from svmstruct_py.cython_ext.inference.vector.table_loss import QUANTIFYING
from svmstruct_py.data_formats.datasets.label_lines import read_predictions
from svmstruct_py.data_formats.errors import Message, counted, quote, quote_some
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.features.counting import LAPLACE, log_odds
from svmstruct_py.metrics.binary import Outcomes, score_binary
from svmstruct_py.plugins.hooks import blaming
from svmstruct_py.problems.base import as_mapping, require_plain_rule
from svmstruct_py.problems.binary import options, tasks
from svmstruct_py.problems.binary.own_loss import LossFunction, list_losses
from svmstruct_py.problems.vector.bias import FREE_BIAS, bias_value
from svmstruct_py.problems.vector.classifier import Classifier, read_classes
from svmstruct_py.problems.vector.examples import LabelledVectors, sides
from svmstruct_py.problems.vector.inequalities import Hinges, Inequalities, classification
from svmstruct_py.problems.vector.revisions import revised_task, transduction
from svmstruct_py.problems.vector.two_classes import (
    Classes,
    check_two_classes,
    find_unlabelled,
    label_outcomes,
    read_outcomes,
    table_outcomes,
)

CRF_STRENGTH = 30.0
BIAS_IN_W = Capability.INFERENCE, Capability.LIKELIHOOD


class BinaryProblem(Classifier):
    """The Python hooks are those of the hinge loss, for which an example is one vector."""

    name = "binary"
    options = options.OPTIONS
    needs_every_stratum = True

    classes: Classes | None = None
    own_loss: LossFunction | None = None
    typical_cost: float

    def __init__(self, **settings: Any) -> None:
        loss = settings.get("loss")
        is_own = callable(loss) or (isinstance(loss, str) and loss == options.OWN_LOSS)
        super().__init__(**settings | ({"loss": None} if is_own else {}))
        if is_own:
            self.settings["loss"], self.own_loss = (
                options.OWN_LOSS,
                loss if callable(loss) else None,
            )
        options.check_options(self.settings)

    @property
    def bias(self) -> float:
        return 1.0 if self.settings["bias"] == "free" else bias_value(self.settings)

    @property
    def has_hooks(self) -> bool:
        return bool(self.settings["loss"] == "hinge")

    def coupling(self) -> str | Message | None:
        if self.settings["loss"] != "hinge":
            return Message("{loss:{}} is over the whole sample", self.settings["loss"])
        if self.settings["unlabelled"] is not None:
            return Message("{unlabelled} balances the labels over the whole sample")
        return (
            Message(FREE_BIAS, "regularised")
            if self.settings["bias"] == "free"
            else super().coupling()
        )

    def layout(self) -> tuple[int, int]:
        return 1, 1

    def known_labels(self) -> Labels:
        return self._classes.labels

    def score_names(self) -> list[Label]:
        classes = self._classes
        return [classes.positive if classes.positive is not None else f"not {classes.negative}"]

    def read_shard(self, source: Source, start: Source, pool: Pool) -> LabelledVectors:
        options.check_training_options(self.settings)
        examples = super().read_shard(source, start, pool)
        assert isinstance(examples, LabelledVectors)
        assert examples.lines is not None
        known = ~find_unlabelled(examples.labels, self.settings["unlabelled"])
        labels = Coded(examples.labels.codes[known], examples.labels.names).compacted()
        check_two_classes(source, labels, examples.lines[known])
        return examples

    def dataset(self, examples: Examples) -> LabelledVectors:
        options.check_training_options(self.settings)
        examples, loss = super().dataset(examples), self.settings["loss"]
        return examples if loss == "hinge" else examples.for_whole_sample(loss)

    def statistics(self, data: TrainingData) -> tuple[int, int, Distinct]:
        labels, unlabelled = data.examples.labels, self._unlabelled(data)
        names = Coded(labels.codes[~unlabelled], labels.names).compacted().names
        return len(labels), int(unlabelled.sum()), Distinct(names)

    def fit(self, statistics: tuple[int, int, Distinct], purpose: Purpose) -> Fitting[None]:
        n, n_unlabelled, names = statistics
        if self.settings["bias"] == "free" and purpose.capability in BIAS_IN_W:
            raise UsageError(
                Message(
                    "{method:{}} learns the bias as a weight, so it takes no "
                    "{bias:free}. A large {bias_value} comes close.",
                    purpose.method,
                )
            )
        self.classes = Classes.of(names, self.settings["positive"])
        self.classes.labels.warn_if_alone()
        yield from self.fit_space(
            purpose, None if n_unlabelled else lambda data: self._positive(data).astype(np.int32)
        )
        self.typical_cost, counts = (yield from typical_weight()), [counted(n, "example")]
        if n_positives := (yield lambda data: self._positive(data).sum()):
            counts.append(f"{n_positives:,} positive ({quote(str(self.classes.positive))})")
        self.summarise(*counts, *[f"{n_unlabelled:,} unlabelled"] * bool(n_unlabelled))

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        embedding, positive = self.embedding(data), self._positive(data)
        if self.settings["loss"] != "hinge" and len(self._classes.labels) > 1:
            return self._sample_task(tasks.Sample(embedding, positive, self.bias, rule))
        bias, is_free = bias_value(self.settings), self.settings["bias"] == "free"
        hinges = Hinges(
            embedding, tasks.WRONG, bias, is_free, rule, 1.0, self.typical_cost, data.is_whole
        )
        if not (unlabelled := self._unlabelled(data)).any():
            return hinges.task(self._sides(data))
        require_plain_rule(rule, Message("{unlabelled}"))
        share = self.settings["positive_share"]
        return revised_task(hinges, transduction(self._sides(data), unlabelled, share))

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        """Logistic regression is a set of one label. The score is the log-odds."""
        forest = Forest(1, np.zeros((0, 2), np.int32))
        sets = LabelSets(self.embedding(data).rows, self.bias, forest)
        return LikelihoodTask(
            LabelSetLikelihood(sets, self._positive(data)[:, None].copy()),
            self._sides(data).costs,
            Scale(1.0, self.variance, CRF_STRENGTH, cost=self.typical_cost),
        )

    def bind_counts(self, data: TrainingData) -> CountTask:
        if not (costs := self._sides(data).costs).any():
            raise InputError("every example has cost 0.")
        rows, positive = self.counted_rows(data, costs), self._positive(data)

        def log_probabilities(smoothing: float | None) -> Floats:
            w = log_odds(rows, positive, costs, smoothing or LAPLACE, self.groups())
            w[-1] /= self.bias or np.inf
            return w

        return CountTask(log_probabilities)

    def intercept(self, w: Floats) -> float:
        return float(self.bias * w[-1])

    def decide(self, vectors: Vectors, w: Floats, pool: Pool) -> tuple[Coded, Floats]:
        scores = self.scores(vectors, w, pool) + self.intercept(w)
        is_positive: Mask = scores[:, 0] > 0
        return self._classes.decode(is_positive), scores

    def serving_plan(self) -> dict[str, Any] | None:
        labels = [self._classes.negative, self._classes.positive]
        return None if None in labels else self.plan_for("sign", labels, self.bias)

    def log_shares(self, scores: Floats) -> Floats:
        return np.hstack([np.zeros_like(scores), scores])[:, : len(self._classes.labels)]

    def truth_of(self, labels: Coded) -> Mask:
        return self._classes.is_positive(labels)[:, None]

    def label_counts(self, examples: Examples) -> Indices:
        return np.asarray(self.truth_of(LabelledVectors.of(examples).labels).sum(axis=0))

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        positive = self.settings["positive"]
        if compared := self.compared(gold, predictions):
            outcomes = table_outcomes(compared, gold, self.classes, positive)
            return self._evaluate(outcomes).at(compared.gold.lines)
        lines = read_classes(gold, Pool(1))
        check_two_classes(gold, lines.labels, lines.numbers)
        found = read_predictions(predictions, gold, lines.numbers)
        outcomes = read_outcomes(found, gold, lines.labels, self.classes, positive)
        return self._evaluate(outcomes).at(lines.numbers)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        truth, found = labels_in_memory(gold), labels_in_memory(predicted)
        return self._evaluate(label_outcomes(truth, found, self.classes, self.settings["positive"]))

    def _evaluate(self, outcomes: Outcomes) -> Evaluation:
        evaluation = self._score(outcomes)
        if outcomes.truth.all() or not outcomes.truth.any():
            del evaluation.measures["roc_area"]
        return evaluation

    def _score(self, outcomes: Outcomes) -> Evaluation:
        k = options.depth(self.settings, int(outcomes.truth.sum()), len(outcomes.truth))
        loss = self.settings["loss"] if self.settings["loss"] in QUANTIFYING else None
        return score_binary(outcomes, self.settings["beta"], k, loss)

    def psi(self, x: Any, y: Label) -> dict[int, float]:
        (numbers, values), factor = self.row(x).entries(), tasks.WRONG / 2 * self._signs(y)[0]
        indices = np.append(numbers, self.size_psi - 1).astype(np.int64)
        return as_mapping(indices, factor * np.append(values, self.bias))

    def loss(self, y: Label, candidate: Label) -> float:
        return tasks.WRONG * float(self._signs(y)[0] != self._signs(candidate)[0])

    def find_most_violated_constraint_general(
        self, x: Any, y: Label, w: Floats, violation: Violation
    ) -> Label:
        signs = self._signs(y)
        oracle = HingeOracle(self.row(x), signs, tasks.WRONG, self.bias, violation)
        is_wrong = oracle.most_violated(0, w)[3] > 0
        label: Label = self._classes.decode((signs > 0) != is_wrong).tolist()[0]
        return label

    def strata(self, examples: Examples) -> Indices:
        labels = sides(examples, labels_in_memory)[1]
        unlabelled = find_unlabelled(labels, self.settings["unlabelled"])
        return np.where(unlabelled, -1, super().strata(examples))

    @property
    def measure(self) -> str:
        if (loss := self.settings["loss"]) in ("hinge", "error-rate", "zero-one"):
            return "accuracy"
        return MEAN_LOSS if self.own_loss or loss in QUANTIFYING else str(loss).replace("-", "_")

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        (inputs, labels), classes = sides(examples, labels_in_memory), self._classes
        known = np.flatnonzero(~find_unlabelled(labels, self.settings["unlabelled"]))
        labels = Coded(labels.codes[known], labels.names).compacted()
        if not len(known):
            raise InputError("the validation data has no labels.")
        if len(classes.labels) == 2 and (others := classes.labels.unseen(labels.names)):
            raise InputError(f"the validation data has other classes: {quote_some(others)}.")
        found, scores = self.decide(self.vectors(inputs), w, pool)
        truth, predicted = classes.is_positive(labels), classes.is_positive(found)[known]
        evaluation = self._score(
            Outcomes(classes.negative, classes.positive, truth, predicted, scores[known, 0])
        )
        if self.own_loss:
            tn, fp, fn, tp = np.bincount(2 * truth + predicted, minlength=4)
            with blaming("the loss function"):
                evaluation.measures[MEAN_LOSS] = float(self.own_loss(tp, fp, fn, tn))
        return evaluation

    def column_names(self) -> Names:
        positive = self._classes.positive
        return Listed(["" if positive is None else str(positive)], [""])

    def adopt(self, old: "BinaryProblem", w: Floats) -> Floats:
        """The scores change sign if the other class was positive."""
        before, after = old._classes, self._classes
        crossed = (before.positive, after.negative), (before.negative, after.positive)
        key = after.labels.key
        is_swapped = any(a is not None and b is not None and key(a) == key(b) for a, b in crossed)
        return 0.0 - w if is_swapped else w

    def get_state(self) -> dict[str, Any]:
        return self._classes.get_state() | super().get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.classes = Classes.from_state(state)
        super().set_state(state)

    @property
    def _classes(self) -> Classes:
        assert self.classes is not None
        return self.classes

    def _signs(self, y: Label) -> Floats:
        self._classes.labels.encode_known([y])
        return np.where(self._classes.is_positive(Coded.of([y])), 1.0, -1.0)

    def _sample_task(self, sample: tasks.Sample) -> Task:
        name, counts = self.settings["loss"], sample.counts
        if name == options.OWN_LOSS:
            if self.own_loss is None:
                raise UsageError("a loss of your own is a function, given to learn() in Python.")
            return tasks.table_task(sample, *list_losses(self.own_loss, *counts))
        if name in options.BY_SORTING:
            return tasks.with_break_even_bias(tasks.sorting_task(sample, name), sample)
        if name in QUANTIFYING:
            return tasks.quantification_task(sample, name, self.settings["beta"])
        k = options.depth(self.settings, counts[0], sum(counts))
        task = tasks.table_task(sample, *tasks.named_loss(name, *counts, self.settings["beta"], k))
        return tasks.with_break_even_bias(task, sample) if name == "prbep" else task

    def _positive(self, data: TrainingData) -> Mask:
        return self._classes.is_positive(data.examples.labels)

    def _unlabelled(self, data: TrainingData) -> Mask:
        return find_unlabelled(data.examples.labels, self.settings["unlabelled"])

    def _sides(self, data: TrainingData) -> Inequalities:
        return classification(
            self._positive(data), data.examples.costs, self.settings["cost_factor"]
        )
