"""One label of several for each vector (Crammer and Singer 2001), scaled as in SVM-multiclass."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svmstruct_py.core.automatic import AUTO, Automatic
from svmstruct_py.core.calibration import CALIBRATION_FOLDS
from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Label, Labels, align, labels_in_memory
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.names import Names
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import MEAN_LOSS, Capability, Purpose
from svmstruct_py.core.sparse_vector import W, dense
from svmstruct_py.core.statistics import Distinct, Fitting, typical_weight
from svmstruct_py.core.task import CountTask, Factors, LikelihoodTask, Task
from svmstruct_py.core.weights import label_names
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.chain.likelihood import ChainLikelihood
from svmstruct_py.cython_ext.inference.chain.oracle import Chains
from svmstruct_py.cython_ext.inference.vector.multiclass_oracle import (
    MulticlassOracle,
    WestonWatkinsOracle,
)
from svmstruct_py.data_formats.datasets.label_lines import read_predictions
from svmstruct_py.data_formats.datasets.svmlight import check_classes
from svmstruct_py.data_formats.errors import Message, counted, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, Vectors
from svmstruct_py.data_formats.resources.cost_matrix import read_cost_matrix
from svmstruct_py.features.counting import LAPLACE, counts_by_class, log_priors, naive_bayes
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.features.kernels.spaces import KernelSpace
from svmstruct_py.features.scaling import SCALE
from svmstruct_py.metrics.classes import score_classes
from svmstruct_py.problems.base import COST_MATRIX, MIN_COUNT, WITH_LOSS, as_mapping, with_mean_cost
from svmstruct_py.problems.vector.bias import BIAS_VALUE, bias_value, with_constant
from svmstruct_py.problems.vector.calibrated import CalibratedVectors
from svmstruct_py.problems.vector.classifier import Classifier, read_classes
from svmstruct_py.problems.vector.examples import LabelledVectors, labelled_vectors, sides
from svmstruct_py.problems.vector.tables.options import FORMAT, TABLE_OPTIONS

WRONG = 100.0
STRENGTH, CRF_STRENGTH = 8.0, 100.0
# Of the rarer of two classes, before a third label counts as a slip.
LINES_A_SLIP = 20


class MulticlassProblem(Classifier):
    """w is (features, classes), and then any biases. Those of naive Bayes are its priors."""

    name = "multiclass"
    options = (
        Option(
            "loss",
            "zero-one",
            "100 for a wrong class, or the square of the labels' difference.",
            choices=("zero-one", "squared"),
            methods=WITH_LOSS,
        ),
        COST_MATRIX,
        Option(
            "variant",
            "crammer-singer",
            "One slack an example, or one for each wrong class.",
            choices=("crammer-singer", "weston-watkins"),
            methods=("svm",),
        ),
        Automatic(
            "bias",
            "none",
            "An intercept for each class.",
            choices=("regularised", "none"),
            methods=SCALE.methods,
        ),
        replace(BIAS_VALUE, methods=SCALE.methods),
        CALIBRATION_FOLDS,
        FORMAT,
        *TABLE_OPTIONS,
        SCALE,
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    decodings = ("n_best",)
    has_exclusive_labels = True

    labels: Labels
    costs: Floats | None = None
    has_priors = False

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.settings["cost_matrix"] and self.settings["loss"] != "zero-one":
            raise UsageError(Message("{cost_matrix} replaces {loss}; give one of them."))
        self.one_slack = self.settings["variant"] == "crammer-singer"
        if settings.get("bias") is None and self.settings["bias_value"] not in (1, AUTO):
            self.settings["bias"] = self._given["bias"] = "regularised"
        has_bias = bias_value(self.settings) and self.settings["bias"] != AUTO
        if has_bias and self.settings["kernel"] != "linear":
            raise UsageError(Message("under a kernel, multiclass takes no {bias}."))

    @property
    def bias(self) -> float:
        return bias_value(self.settings) or float(self.has_priors)

    @property
    def has_hooks(self) -> bool:
        return bool(self.one_slack)

    @property
    def takes_sparse_weights(self) -> bool:
        return not isinstance(self.space, KernelSpace)

    def layout(self) -> tuple[int, int]:
        return len(self.labels), len(self.labels) * bool(self.bias)

    def n_held_weights(self, purpose: Purpose) -> int:
        is_sparse = purpose.sparse and self.takes_sparse_weights and self.one_slack
        return self.space.size if is_sparse else self.size_psi

    def known_labels(self) -> Labels:
        return self.labels

    def statistics(self, data: TrainingData) -> tuple[int, Distinct]:
        return len(data.examples), Distinct(data.examples.labels.names)

    def fit(self, statistics: tuple[int, Distinct], purpose: Purpose) -> Fitting[None]:
        if purpose.rule.squared and not self.one_slack:
            raise UsageError(
                Message("{variant:weston-watkins} adds its slacks up, so it cannot square them.")
            )
        n, self.labels = statistics[0], Labels(statistics[1], numeric=True)
        if self.is_inferred:
            counts = yield lambda data: np.bincount(self._truth(data), minlength=len(self.labels))
            yield lambda data: _refuse_slips(data.examples, self.labels, counts)
        self.labels.warn_if_alone()
        classes = counted(len(self.labels), "class", "classes")
        require_memory(len(self.labels) ** 2, classes, "Check that the labels are classes.")
        if path := self.settings["cost_matrix"]:
            self.costs = read_cost_matrix(Source(path), [str(name) for name in self.labels.names])
        elif self.settings["loss"] == "squared":
            self.costs = _squared_differences(self.labels)
        self.has_priors = purpose.capability is Capability.COUNTS
        yield from self.fit_space(purpose, self._truth)
        if self.settings["scale"] == "standard" and self.bias:
            # Many classes in few dimensions lie close together, and need steep scores.
            self.variance *= min(len(self.features) / len(self.labels), 1) ** 2
        losses, cost = self._losses(), (yield from typical_weight())
        typical = float(losses[losses > 0].mean()) if losses.any() else WRONG
        self.scale = Scale(typical, 2 * self.variance, STRENGTH, cost=cost)
        self.summarise(counted(n, "example"), classes)

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        embedding, truth, losses = self.embedding(data), self._truth(data), self._losses()
        rows = with_constant(embedding.rows, self.bias)
        chains = Chains(rows, None, np.arange(len(truth) + 1), len(losses), 0, 0)
        oracle = MulticlassOracle if self.one_slack else WestonWatkinsOracle
        return Task(
            oracle(rows, truth, losses, rule),
            data.examples.costs,
            self.scale,
            kernel=embedding.kernel(len(self.labels)),
            structure=Factors(chains, truth, losses) if self.one_slack else None,
        )

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        task = self.bind_oracle(data, Violation())
        assert task.factors is not None
        likelihood = ChainLikelihood(task.factors.chains, task.factors.truth)
        return LikelihoodTask(
            likelihood, task.costs, replace(self.scale, loss=1.0, strength=CRF_STRENGTH)
        )

    def bind_counts(self, data: TrainingData) -> CountTask:
        truth, costs, n_classes = self._truth(data), data.examples.costs, len(self.labels)
        counts = counts_by_class(self.counted_rows(data, costs), truth, n_classes, costs)
        priors = log_priors(np.asarray(np.bincount(truth, costs, n_classes), np.float64))
        groups = self.groups()
        return CountTask(
            lambda added: np.append(naive_bayes(counts, added or LAPLACE, groups), priors)
        )

    def decide(self, vectors: Vectors, w: W, pool: Pool) -> tuple[Coded, Floats]:
        scores = self.scores(vectors, w, pool)
        if self.bias:
            scores += self.bias * dense(w[-len(self.labels) :])
        return self.labels.decode(scores.argmax(axis=1).astype(np.int32)), scores

    def serving_plan(self) -> dict[str, Any] | None:
        return self.plan_for("class", self.labels.names, self.bias or None)

    def log_shares(self, scores: Floats) -> Floats:
        return scores

    def least_loss(self, best: Coded, probabilities: Floats) -> Coded:
        if self.costs is None:
            return super().least_loss(best, probabilities)
        return self.labels.decode((probabilities @ self.costs).argmin(axis=1).astype(np.int32))

    def truth_of(self, labels: Coded) -> Mask:
        return np.asarray(self.labels.encode(labels)[:, None] == np.arange(len(self.labels)))

    def label_counts(self, examples: Examples) -> Indices:
        return np.bincount(self.labels.encode(LabelledVectors.of(examples).labels))

    def for_share(self, share: float) -> CalibratedVectors[Any, Label]:
        """It keeps the `costs`, whose file may have been a pipe."""
        own = super().for_share(share)
        own.settings["cost_matrix"] = None
        return own

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        if compared := self.compared(gold, predictions):
            return score_classes(*align(*compared.classes(), numeric=True)).at(compared.gold.lines)
        lines = read_classes(gold, Pool(1))
        found = read_predictions(predictions, gold, lines.numbers)
        check_classes(predictions, found.labels, found.numbers, required=True)
        if found.n_scores == 1:  # as `binary` writes
            labels = Labels(lines.labels.names, numeric=True)
            _refuse_slips(
                labelled_vectors(gold, lines), labels, np.bincount(labels.encode(lines.labels))
            )
        return score_classes(*align(lines.labels, found.labels, numeric=True)).at(lines.numbers)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        return score_classes(*align(labels_in_memory(gold), labels_in_memory(predicted), True))

    def row(self, x: Any) -> FeatureRows:
        return with_constant(super().row(x), self.bias)

    def psi(self, x: Any, y: Label) -> dict[int, float]:
        (numbers, values), label = self.row(x).entries(), int(self.labels.encode_known([y])[0])
        return as_mapping(numbers.astype(np.int64) * len(self.labels) + label, values)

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

    @property
    def measure(self) -> str:
        return "accuracy" if self.costs is None else MEAN_LOSS

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        inputs, labels = sides(examples, labels_in_memory)
        found = self.best(self.vectors(inputs), w, pool)
        evaluation = score_classes(*align(labels, found, numeric=True))
        return with_mean_cost(evaluation, self.costs, self.labels, labels, found)

    def column_names(self) -> Names:
        return label_names(self.labels)

    def get_state(self) -> dict[str, Any]:
        own = {"labels": self.labels.names, "costs": self.costs, "has_priors": self.has_priors}
        return own | super().get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.labels, self.costs = Labels.from_state(state["labels"], numeric=True), state["costs"]
        if self.costs is not None:
            stored.array(self.costs, np.float64, len(self.labels), len(self.labels))
        self.has_priors = bool(state.get("has_priors"))
        super().set_state(state)

    def _losses(self) -> Floats:
        return WRONG * (1 - np.eye(len(self.labels))) if self.costs is None else self.costs

    def _truth(self, data: TrainingData) -> Codes:
        return self.labels.encode(data.examples.labels)


def _refuse_slips(examples: LabelledVectors, labels: Labels, counts: Indices) -> None:
    """Lone labels beside two common ones are slips in a binary file, and no classes."""
    is_lone = counts == 1
    if np.sum(~is_lone) != 2 or is_lone.sum() * LINES_A_SLIP > counts[~is_lone].min():
        return
    if examples.path is None or examples.lines is None:  # a fold may have lone labels
        return
    codes = labels.encode(examples.labels)
    for row in np.flatnonzero(is_lone[codes])[:1]:
        lone, *common = (
            quote(str(labels.names[k])) for k in (codes[row], *np.flatnonzero(~is_lone))
        )
        raise InputError(
            f"only this line has the label {lone}, in a file of {' and '.join(common)}.",
            examples.path,
            int(examples.lines[row]),
            Message("Correct it, or give {problem:multiclass} if it is a class."),
        )


def _squared_differences(labels: Labels) -> Floats:
    try:
        numbers = np.array([int(labels.key(name)) for name in labels.names], np.int32)
    except (ValueError, OverflowError):
        raise InputError(
            Message("{loss:squared} needs labels that are whole numbers below 2^31.")
        ) from None
    return np.subtract.outer(numbers, numbers, dtype=np.float64) ** 2
