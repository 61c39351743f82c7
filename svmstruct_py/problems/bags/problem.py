"""A bag is positive if one of its vectors is. w is the features, then the bias."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.automatic import AUTO, rounded
from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.core.names import Listed, Names
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Decoding, Purpose
from svmstruct_py.core.statistics import Distinct, Fitting, typical_weight
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.label_lines import format_labels, read_predictions
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import Message, counted, quote, quote_some
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.kernels.kernel import KERNEL_OPTIONS
from svmstruct_py.features.misfit import Watch
from svmstruct_py.features.scaling import SCALE
from svmstruct_py.metrics.binary import Outcomes, score_binary
from svmstruct_py.problems.bags.data import Bags, bags_in_memory, read_bags, read_test
from svmstruct_py.problems.bags.witnesses import WRONG, TrainingSet, best_of
from svmstruct_py.problems.base import MIN_COUNT, CutQids, require_format
from svmstruct_py.problems.vector.bias import BIAS_VALUE, bias_value
from svmstruct_py.problems.vector.inequalities import STRENGTH
from svmstruct_py.problems.vector.problem import VectorProblem
from svmstruct_py.problems.vector.two_classes import Classes, label_outcomes, read_outcomes

# The words that are taken for the positive class without being named.
AFFIRMATIVE = ("yes", "y", "true", "t", "positive", "pos")


class BagsProblem(VectorProblem[Sequence[Any], Label]):
    """An input is a bag's vectors. It scores as the best of them, its witness."""

    name, measure = "bags", "accuracy"
    needs_every_stratum = True
    refusals: ClassVar[Mapping[Capability, str]] = {
        Capability.LIKELIHOOD: "a bag's witness is latent, so the likelihood is not convex",
        Capability.COUNTS: "a bag's witness is latent, so there are no events to count",
    }
    options = (
        Option(
            "positive",
            None,
            "The class of a bag with a positive vector (default: the larger number, or yes).",
            commands=("learn", "evaluate"),
        ),
        Option("cost_factor", 1.0, "Multiplies the positive bags' costs.", minimum=0),
        Option("bias", "regularised", "The intercept.", choices=("regularised", "none")),
        BIAS_VALUE,
        SCALE,
        MIN_COUNT,
        *KERNEL_OPTIONS,
    )

    classes: Classes

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        bias_value(self.settings)

    @property
    def bias(self) -> float:
        return bias_value(self.settings)

    def layout(self) -> tuple[int, int]:
        return 1, 1

    def read_vectors(self, source: Source, pool: Pool) -> Bags:
        return read_bags(source, pool)

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        """A test file is not cut, since no part could tell that another has the same qid."""
        return boundaries.qid_runs() if training else boundaries.headings(None)

    def dataset(self, examples: Examples) -> Bags:
        return Bags.of(examples)

    def statistics(self, data: TrainingData) -> tuple[int, int, Distinct, CutQids]:
        bags = data.examples
        return len(bags), len(bags.vectors), Distinct(bags.labels.names), bags.qids

    def fit(
        self, statistics: tuple[int, int, Distinct, CutQids], purpose: Purpose
    ) -> Fitting[None]:
        n, n_vectors, names, _ = statistics
        self.classes = _classes(names, self.settings["positive"])
        self.classes.labels.warn_if_alone()
        chooses_constant = self.settings["bias_value"] == AUTO and self.bias
        yield from self.fit_space(purpose)
        if chooses_constant and self.settings["scale"] == "standard":
            # The best of many scores lies far above their centre, and the bias must make that up.
            self.settings["bias_value"] = max(rounded(math.sqrt(self.variance)), 1.0)
        cost = yield from typical_weight()
        self.scale = Scale(WRONG, WRONG**2 * self.variance, STRENGTH, cost=cost)
        n_positives = yield lambda data: self._positive(data).sum()
        positives = f"{n_positives:,} positive ({quote(str(self.classes.positive))})"
        self.summarise(
            counted(n, "bag"), *[positives] * bool(n_positives), counted(n_vectors, "vector")
        )

    def row_costs(self, data: TrainingData) -> Floats:
        return np.repeat(data.examples.costs, np.diff(data.examples.starts))

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        bags, positive = data.examples, self._positive(data)
        costs = bags.costs * np.where(positive, self.settings["cost_factor"], 1)
        return TrainingSet(
            self.embedding(data), bags.starts, positive, costs, self.bias, rule, self.scale
        ).task()

    def _positive(self, data: TrainingData) -> Mask:
        return self.classes.is_positive(data.examples.labels)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        scores = self._best(*bags_in_memory(inputs, self.vectors), w, pool)[0]
        return self.classes.decode(scores > 0).tolist()

    def witnesses(self, inputs: Iterable[Any], w: Floats) -> list[tuple[int, float]]:
        """Return the place of each bag's witness, from 0, and its score."""
        scores, places = self._best(*bags_in_memory(inputs, self.vectors), w, Pool(1))
        return list(zip(places.tolist(), scores.tolist(), strict=True))

    def _best(
        self, vectors: Vectors, starts: Indices, w: Floats, pool: Pool
    ) -> tuple[Floats, Indices]:
        return best_of(self.scores(vectors, w, pool)[:, 0] + float(self.bias * w[-1]), starts)

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        require_format(source, ("svmlight", "svmhmm"))
        watch, given = Watch[Vectors](self.check, source.name), set[str]()
        for lines, starts in read_test(source):
            watch.see(lines.vectors, len(lines), lines.numbers[0])
            labels = svmlight.without_placeholders(lines).labels
            svmlight.check_classes(source, labels, lines.numbers, required=False)
            given.update(lines.labels.names)
            scores, places = self._best(lines.vectors, starts, w, pool)
            found = self.classes.decode(scores > 0)
            yield format_labels(found, np.column_stack([scores, places + 1]))
        self.classes.labels.warn_of_unseen(given, source.name)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        require_format(gold, ("svmlight", "svmhmm"), "bags reads")
        bags = read_bags(gold, Pool(1))
        assert bags.lines is not None
        found = read_predictions(predictions, gold, bags.lines, "bag")
        found = replace(found, n_scores=min(found.n_scores, 1))  # the witness is no score
        return self._evaluate(partial(read_outcomes, found, gold, bags.labels)).at(bags.lines)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        truth, found = labels_in_memory(gold), labels_in_memory(predicted)
        return self._evaluate(partial(label_outcomes, truth, found))

    def _evaluate(self, compare: Callable[[Classes | None, str | None], Outcomes]) -> Evaluation:
        outcomes = compare(getattr(self, "classes", None), self.settings["positive"])
        evaluation = score_binary(outcomes, None, None)
        if outcomes.truth.all() or not outcomes.truth.any():
            del evaluation.measures["roc_area"]
        return evaluation

    def check_examples(self, examples: Examples, w: Floats) -> None:
        self.check(Bags.of(examples).vectors)

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        bags, classes = Bags.of(examples), self.classes
        if len(classes.labels) == 2 and (others := classes.labels.unseen(bags.labels.names)):
            raise InputError(f"the validation data has other classes: {quote_some(others)}.")
        scores = self._best(bags.vectors, bags.starts, w, pool)[0]
        truth, found = map(classes.is_positive, (bags.labels, classes.decode(scores > 0)))
        outcomes = Outcomes(classes.negative, classes.positive, truth, found, scores)
        return score_binary(outcomes, None, None)

    def strata(self, examples: Examples) -> Indices:
        is_read = isinstance(examples, Bags)
        labels = Bags.of(examples).labels if is_read else labels_in_memory(y for _, y in examples)
        return Labels(labels.names, numeric=True).encode(labels).astype(np.int64)

    def column_names(self) -> Names:
        positive = self.classes.positive
        return Listed(["" if positive is None else str(positive)], [""])

    def transferable(self, old: "BagsProblem", block: str) -> bool:
        """With the other class positive, the scores do not just change sign."""
        key = self.classes.labels.key
        return key(str(old.classes.positive)) != key(str(self.classes.negative))

    def get_state(self) -> dict[str, Any]:
        return self.classes.get_state() | super().get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.classes = Classes.from_state(state)
        super().set_state(state)


def _classes(names: Iterable[Label], positive: str | None) -> Classes:
    """The two classes play different parts, so the order of two words cannot decide."""
    classes = Classes.of(names, positive)
    words = [str(name) for name in classes.labels.names]
    is_plain = all(map(NUMBER.fullmatch, words)) or words[-1].lower() in AFFIRMATIVE
    if positive is None and len(words) == 2 and not is_plain:
        raise InputError(
            f"it is not clear which of {quote(words[0])} and {quote(words[1])} is positive.",
            hint=Message("Name the class that one vector suffices for, with {positive}."),
        )
    return classes
