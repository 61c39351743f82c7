"""Which of two classes is positive, in training and in a pair of files to be scored."""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Label, Labels
from svmstruct_py.cython_ext.base.arrays import Indices, Mask
from svmstruct_py.data_formats.datasets.label_lines import Predictions
from svmstruct_py.data_formats.datasets.svmlight import check_classes
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.datasets.table_predictions import PROBABILITY, SCORE
from svmstruct_py.data_formats.errors import Message, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.metrics.binary import Outcomes
from svmstruct_py.problems.vector.class_scores import difference, read_scores_alone, toward_positive
from svmstruct_py.problems.vector.tables.scoring import Compared

log = logging.getLogger(__name__)

TOO_MANY = Message("Give {problem:multiclass}.")


@dataclass(frozen=True)
class Classes:
    """A class that the data lacks is None."""

    negative: Label | None
    positive: Label | None

    @classmethod
    def of(cls, names: Iterable[Label], positive: str | None) -> "Classes":
        """The later of two classes is positive. One alone is, unless it is a number up to 0."""
        labels = Labels(names, numeric=True)
        if not len(labels):
            raise InputError("no example has a label.")
        if len(labels) > 2:
            raise InputError(f"binary needs two classes, not {len(labels):,}.", hint=TOO_MANY)
        first, last = labels.names[0], labels.names[-1]
        if positive is None:
            is_negative = NUMBER.fullmatch(str(last)) and float(last) <= 0
            if len(labels) == 1:
                return cls(last, None) if is_negative else cls(None, last)
            return cls(first, last)
        if labels.unseen([positive]):
            if len(labels) == 1:
                return cls(last, None)
            known = f"{quote(str(first))} and {quote(str(last))}"
            raise InputError(
                Message("{positive} is {}, but the classes are {}.", quote(positive), known)
            )
        if labels.key(positive) == labels.key(first):
            first, last = last, first
        return cls(first if len(labels) == 2 else None, last)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Classes":
        classes = cls(state["negative"], state["positive"])
        given = [name for name in (classes.negative, classes.positive) if name is not None]
        if len(Labels.from_state(classes.labels.names, numeric=True)) < len(given):
            raise ValueError("its two classes are the same")
        return classes

    def get_state(self) -> dict[str, Any]:
        return {"negative": self.negative, "positive": self.positive}

    @cached_property
    def labels(self) -> Labels:
        names = [name for name in (self.negative, self.positive) if name is not None]
        if not names:
            raise ValueError("there is no class")
        return Labels(names, numeric=True)

    def is_positive(self, labels: Coded) -> Mask:
        names = [] if self.positive is None else [self.positive]
        return np.asarray(Labels(names, numeric=True).encode(labels) == 0)

    def decode(self, is_positive: Mask) -> Coded:
        """With one class, that class is always the answer."""
        names = self.labels.names * 2 if len(self.labels) == 1 else [self.negative, self.positive]
        return Coded(is_positive.astype(np.int32), names)


def find_unlabelled(labels: Coded, name: str | None) -> Mask:
    return np.asarray(Labels([] if name is None else [name], numeric=True).encode(labels) == 0)


def check_two_classes(
    source: Source, labels: Coded, numbers: Indices, known: Collection[Label] = ()
) -> None:
    """Name the first line whose class is a third. The names are in the order of their lines."""
    key = Labels([], numeric=True).key
    seen = set(map(key, known))
    for code, name in enumerate(labels.names):
        seen.add(key(name))
        if len(seen) > 2:
            line = numbers[np.argmax(labels.codes == code)]
            hint = (
                Message("Check that GOLD has its labels, or give {problem:multiclass}.")
                if known
                else TOO_MANY
            )
            raise source.error(line, f"{quote(name)} is a third class; binary has two.", hint)


def table_outcomes(
    compared: Compared, gold: Source, trained: Classes | None, positive: str | None
) -> Outcomes:
    """A heading says which class a score is for."""
    true_labels, found = compared.classes()
    check_two_classes(gold, true_labels, compared.gold.lines)
    classes, truth = _truth(gold.name, true_labels, found.names, trained, positive)
    predicted = classes.is_positive(found)
    if 0 < len(by_class := compared.scores(PROBABILITY) or compared.scores(SCORE)) <= 2:
        *others, last = by_class.values()
        scores = difference(others[0], last) if others else last
        scores = scores if classes.is_positive(Coded.of(by_class))[-1] else -scores
    else:
        log.warning(
            "%s",
            Message("the measures of ranking need classify {marginals}; these are of the labels."),
        )
        scores = predicted.astype(np.float64)
    return Outcomes(classes.negative, classes.positive, truth, predicted, scores)


def label_outcomes(
    gold: Coded, found: Coded, trained: Classes | None, positive: str | None
) -> Outcomes:
    """Labels in memory have no scores but themselves."""
    classes, truth = _truth("gold", gold, found.names, trained, positive)
    predicted = classes.is_positive(found)
    return Outcomes(
        classes.negative, classes.positive, truth, predicted, predicted.astype(np.float64)
    )


def read_outcomes(
    found: Predictions, gold: Source, labels: Coded, trained: Classes | None, positive: str | None
) -> Outcomes:
    """A line is a label and a score, a label, a score, or multiclass's label and two scores."""
    source = found.source
    only_scores = not found.n_scores and not all(map(_may_be_class, found.labels.names))
    if not only_scores:
        check_classes(source, found.labels, found.numbers, required=True)
        check_two_classes(source, found.labels, found.numbers, labels.names)
    names = [] if only_scores else found.labels.names
    classes, truth = _truth(gold.name, labels, names, trained, positive)
    is_usual = _scores_are_for_positive(classes, trained)
    if only_scores:
        scores = read_scores_alone(source, found.column(0))
        predicted, scores = (scores > 0) == is_usual, scores if is_usual else -scores
        return Outcomes(classes.negative, classes.positive, truth, predicted, scores)
    predicted = classes.is_positive(found.labels)
    if found.n_scores > 2:
        message = f"the line has {found.n_scores} scores, so it is not for two classes."
        raise source.error(
            found.numbers[0], message, Message("Give {problem} or {model}, as in training.")
        )
    scores = predicted.astype(np.float64)
    if found.n_scores == 2:
        scores = difference(found.column(1), found.column(2))
        scores *= -1 if np.sum(np.sign(scores) * np.where(predicted, 1, -1)) < 0 else 1
    elif found.n_scores:
        scores = toward_positive(source, found.column(1), predicted, is_usual)
    return Outcomes(classes.negative, classes.positive, truth, predicted, scores)


def _truth(
    name: str, labels: Coded, found: list[Label], trained: Classes | None, positive: str | None
) -> tuple[Classes, Mask]:
    names = [*(trained.labels.names if trained else ()), *labels.names, *found]
    if len(Labels(names, numeric=True)) > 2:
        names = [*labels.names, *found]
    classes = Classes.of(names, positive)
    truth = classes.is_positive(labels)
    if truth.all() or not truth.any():
        log.warning("%s has one class, so it has no ROC area.", name)
    return classes, truth


def _scores_are_for_positive(classes: Classes, trained: Classes | None) -> bool:
    """Scores are for the class that was positive in training, or else for the later one."""
    if trained is None or trained.labels.unseen(classes.labels.names):
        trained = Classes.of(classes.labels.names, None)
    named = Coded.of(classes.labels.names)
    return bool((trained.is_positive(named) == classes.is_positive(named)).all())


def _may_be_class(text: str) -> bool:
    return not NUMBER.fullmatch(text) or float(text).is_integer()
