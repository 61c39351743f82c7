"""From raw text to spans: their confidences, and texts in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Labels
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.data_formats.datasets.span_lists import UNKNOWN, spans_in
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.metrics.spans import Labelled
from svmstruct_py.problems.sequence.corpus import are_spans
from svmstruct_py.problems.sequence.tagger import margins


def span_confidences(shortfalls: Floats, codes: Codes, starts: Indices, labels: Labels) -> Floats:
    """Return numbers by token, of which a span's least is its confidence.

    A tagging lacks a span if it has another tag within it, or if the next token carries it on.
    The confidence is the logistic function of the margin over the best such tagging.
    """
    inside = labels.encode(Coded.of(f"I-{str(name)[2:]}" for name in labels.names))[codes]
    is_last = np.isin(np.arange(len(codes)), starts - 1)
    ends = np.flatnonzero(~is_last & (inside >= 0) & (np.roll(codes, -1) != inside))
    least = margins(shortfalls, codes)
    longer = shortfalls[ends + 1, inside[ends]] - shortfalls[ends, codes[ends]]
    least[ends] = np.fmin(least[ends], longer)
    return np.asarray((1 + np.tanh(least / 2)) / 2)


def spans_to_score(
    gold: Sequence[Any], predicted: Sequence[Any]
) -> tuple[list[Labelled], list[Labelled]] | None:
    """Return the spans of outputs in memory, or None if those are tags."""
    if not all(map(are_spans, predicted)) or not (any(predicted) or all(map(are_spans, gold))):
        return None
    if not all(map(are_spans, gold)):
        hint = "Give the true spans as lists too, or both as files."
        raise InputError("the predictions are spans, but the true outputs are tags.", hint=hint)
    truth, found = list[Labelled](), list[Labelled]()
    for both in zip(gold, predicted, strict=True):
        true_spans, spans = (list(spans_in(y)) for y in both)
        unknown = [span for span in true_spans if span.kind == UNKNOWN]
        for side, own in ((truth, true_spans), (found, spans)):
            kept = (x for x in own if not any(x.start < u.end and u.start < x.end for u in unknown))
            side.append(Labelled({(x.kind, x.start, x.end) for x in kept}))
    return truth, found
