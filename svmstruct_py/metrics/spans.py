"""Measures for spans, which chunks and brackets share. Each is a (label, start, end)."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from svmstruct_py.core.evaluation import ByExample, Counts, Evaluation, Mistake

Labelled = Counter[tuple[str, int, int]]


def score_spans(gold: Sequence[Labelled], predicted: Sequence[Labelled]) -> Evaluation:
    """Each example has its spans, which may overlap. A mistake is given as [start, end, label]."""
    sides = gold, predicted, [a & b for a, b in zip(gold, predicted, strict=True)]
    sizes = np.array([list(map(Counter.total, side)) for side in sides])

    def mistakes() -> Iterator[Mistake]:
        for row, both in enumerate(zip(gold, predicted, strict=True)):
            for start, end, *labels in wrong_spans(*both):
                truth, found = (label and [start, end, label] for label in labels)
                yield Mistake(row, truth, found)

    examples = ByExample(
        np.arange(len(gold) + 1), lambda times: precision_and_recall(*sizes @ times), mistakes
    )
    return Evaluation.of(examples, [count_spans("chunk", sides)])


def count_spans(title: str, sides: Sequence[Sequence[Labelled]]) -> Counts:
    """`sides` has each example's true spans, its predicted ones, and those that are both."""
    labels = [Counter(x for spans in side for x, _, _ in spans.elements()) for side in sides]
    names = sorted(labels[0] | labels[1])
    true, found, both = (np.array([own[x] for x in names], np.int64) for own in labels)
    return Counts(title, names, true, found, both)


def precision_and_recall(n_true: int, n_found: int, n_both: int) -> dict[str, float]:
    return {
        "precision": n_both / max(n_found, 1),
        "recall": n_both / max(n_true, 1),
        "f1": 2 * n_both / max(n_true + n_found, 1),
    }


def wrong_spans(
    gold: Labelled, found: Labelled
) -> Iterator[tuple[int, int, str | None, str | None]]:
    """Yield the ends, the true label and the predicted one. A side without the span has None."""
    labels = defaultdict[tuple[int, int], tuple[list[str], list[str]]](lambda: ([], []))
    for side, own in enumerate((gold - found, found - gold)):
        for label, start, end in own.elements():
            labels[start, end][side].append(label)
    for start, end in sorted(labels, key=lambda span: (span[0], -span[1])):
        for true_label, label in zip_longest(*labels[start, end]):
            yield start, end, true_label, label
