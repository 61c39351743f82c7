"""Measures for one label an example."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from svmstruct_py.core.charts import Confusion
from svmstruct_py.core.evaluation import ByExample, Counts, Evaluation, Mistake
from svmstruct_py.cython_ext.base.arrays import Codes, Indices


def count_labels(
    names: Sequence[str], gold: Codes, predicted: Codes, times: Indices | None = None
) -> Counts:
    """Each row counts so many `times`, or once."""
    right = gold == predicted if times is None else (gold == predicted) * times
    samples = (gold, times), (predicted, times), (gold, right)
    counts = (np.bincount(codes, own, len(names)).astype(np.int64) for codes, own in samples)
    return Counts("label", names, *counts)


def macro_f1(counts: Counts) -> float:
    """Return the mean over the labels that are true or predicted somewhere."""
    return float(counts.f1().sum() / max(np.count_nonzero(counts.gold + counts.predicted), 1))


def confusions(names: Sequence[str], gold: Codes, predicted: Codes) -> dict[str, dict[str, int]]:
    """Count by true and then by predicted label. Pairs that never occur are left out."""
    cells, counts = np.unique(gold.astype(np.int64) * len(names) + predicted, return_counts=True)
    table: dict[str, dict[str, int]] = {}
    for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
        table.setdefault(names[cell // len(names)], {})[names[cell % len(names)]] = count
    return table


def wrong_labels(names: Sequence[str], gold: Codes, predicted: Codes) -> Iterator[Mistake]:
    rows = np.flatnonzero(gold != predicted).tolist()
    return (Mistake(row, names[gold[row]], names[predicted[row]]) for row in rows)


def score_classes(
    names: Sequence[str], gold: Codes, predicted: Codes, starts: Indices | None = None
) -> Evaluation:
    """An example is a row, unless `starts` groups the rows."""
    starts = np.arange(len(gold) + 1) if starts is None else starts
    labels, sizes = (names, gold, predicted), np.diff(starts)

    def measures(times: Indices) -> dict[str, float]:
        counts = count_labels(*labels, np.repeat(times, sizes))
        return {"accuracy": counts.total().recall().item(), "macro_f1": macro_f1(counts)}

    return Evaluation.of(
        ByExample(starts, measures, partial(wrong_labels, *labels)),
        [count_labels(*labels)],
        chart=partial(Confusion.of, *labels),
        confusions=partial(confusions, *labels),
    )
