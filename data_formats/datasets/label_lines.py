"""Predictions for SVM-light input: one line an example, the label and then any scores."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.datasets.label_lists import format_set
from svmstruct_py.data_formats.datasets.svmlight import check_classes
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import InputError, counted, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded

DIGITS = 8
UNEVEN = "the line has more or fewer scores than the first."
ORDER = "The order is: svmstruct evaluate GOLD PREDICTIONS"


@dataclass(eq=False, repr=False)
class Predictions:
    """`labels` is each line's first field. `n_scores` counts the first line's other fields."""

    source: Source
    labels: Coded
    n_scores: int
    fields: list[list[bytes]]
    numbers: Indices

    def column(self, index: int) -> Floats:
        """Return one of each line's first three fields as a number."""
        values = []
        for fields, number in zip(self.fields, self.numbers, strict=True):
            if len(fields) != len(self.fields[0]):
                raise self.source.error(number, UNEVEN)
            text = fields[index].decode()
            values.append(float(text) if NUMBER.fullmatch(text) else np.inf)
            if abs(values[-1]) > 1e150:
                raise self.source.error(number, f"{quote(text)} is not a score up to 1e150.")
        return np.array(values)


def format_labels(
    labels: Coded, scores: Floats | None = None, confidences: Sequence[str] | None = None
) -> bytes:
    if scores is None:
        forms = np.array([f"{name}\n" for name in labels.names], object)
        text = "".join(forms[labels.codes].tolist()).encode()
    else:
        text = _format(labels.tolist(), scores)
    if confidences is None:
        return text
    lines = zip(text.split(b"\n")[:-1], confidences, strict=True)
    return b"".join([b"%s %s\n" % (line, confidence.encode()) for line, confidence in lines])


def format_label_sets(sets: Iterable[Iterable[object]], scores: Floats) -> bytes:
    return _format(list(map(format_set, sets)), scores)


def format_scores(scores: Floats, digits: int = DIGITS) -> bytes:
    return (f"%.{digits}g\n" * len(scores) % tuple(scores.tolist())).encode()


def prediction_lines(
    source: Source, gold: Source, gold_lines: Indices, noun: str = "line"
) -> Iterator[tuple[int, str]]:
    """Yield a line, with its number, for each of the examples that `gold` has on `gold_lines`."""
    count = 0
    for number, line in source.lines():
        if not line.encode().strip():
            continue
        yield number, line  # first, since a line that is no prediction tells more
        if (count := count + 1) > len(gold_lines):
            examples = counted(len(gold_lines), noun)
            raise source.error(number, f"one prediction too many: {gold.name} has {examples}.")
    if count < len(gold_lines):
        ended = f"{source.name} ends after {counted(count, 'prediction')}"
        raise gold.error(gold_lines[count], f"no prediction for this {noun}: {ended}.")


def not_a_score(source: Source, number: int, field: bytes) -> InputError:
    message = f"{quote(field.decode())} is not a score, so this is not a predictions file."
    return source.error(number, message, ORDER)


def read_predictions(
    source: Source, gold: Source, gold_lines: Indices, noun: str = "line"
) -> Predictions:
    rows: list[list[bytes]] = []
    numbers, n_scores = [], 0
    for number, line in prediction_lines(source, gold, gold_lines, noun):
        fields = line.encode().split(None, 3 if rows else -1)
        if len(fields) > 1 and fields[1:] != [b"inf"] and not NUMBER.fullmatch(fields[1].decode()):
            raise not_a_score(source, number, fields[1])
        n_scores = n_scores if rows else len(fields) - 1
        rows.append(fields[:3])
        numbers.append(number)
    labels = Coded.of(fields[0].decode() for fields in rows)
    return Predictions(source, labels, n_scores, rows, np.array(numbers, np.int64))


def read_labels(source: Source, gold: Source, gold_lines: Indices) -> Coded:
    found = read_predictions(source, gold, gold_lines)
    check_classes(source, found.labels, found.numbers, required=True)
    return found.labels


def read_scores(source: Source, gold: Source, gold_lines: Indices) -> Floats:
    """Read a score alone on each line."""
    found = read_predictions(source, gold, gold_lines)
    if found.n_scores:
        raise source.error(found.numbers[0], "the prediction must be one number a line.")
    return found.column(0)


def _format(labels: Sequence[object], scores: Floats) -> bytes:
    form = "%s" + " %.8g" * scores.shape[1] + "\n"
    rows = zip(labels, scores.tolist(), strict=True)
    return "".join([form % (label, *row) for label, row in rows]).encode()
