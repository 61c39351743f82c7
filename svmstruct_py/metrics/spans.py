"""What chunks and brackets share: each is a (label, start, end)."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest

Labelled = Counter[tuple[str, int, int]]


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
