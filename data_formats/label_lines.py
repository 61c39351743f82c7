"""Predictions for SVM-light input: one line an example, the label and then any scores."""

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.source import Source
from svmstruct_py.data_formats.svmlight import NUMBER, check_classes


def format_labels(labels: Coded, scores: Floats | None = None) -> bytes:
    if scores is None:
        return "".join([f"{label}\n" for label in labels.tolist()]).encode()
    form = "%s" + " %.8g" * scores.shape[1] + "\n"
    rows = zip(labels.tolist(), scores.tolist(), strict=True)
    return "".join([form % (label, *row) for label, row in rows]).encode()


def read_labels(source: Source, gold: Source, gold_lines: Indices) -> Coded:
    """Read one label for each of the examples that `gold` has on `gold_lines`."""
    names: list[str] = []
    numbers = []
    for number, line in source.lines():
        fields = line.encode().split(None, 2)
        if not fields:
            continue
        if len(fields) > 1 and not NUMBER.fullmatch(fields[1].decode()):
            raise source.error(
                number,
                f"{quote(fields[1].decode())} is not a score, so this is not a predictions file.",
                "The order is: svmstruct evaluate GOLD PREDICTIONS",
            )
        if len(names) == len(gold_lines):
            examples = counted(len(gold_lines), "line")
            raise source.error(number, f"one prediction too many: {gold.name} has {examples}.")
        names.append(fields[0].decode())
        numbers.append(number)
    if len(names) < len(gold_lines):
        ended = f"{source.name} ends after {counted(len(names), 'prediction')}"
        raise gold.error(gold_lines[len(names)], f"no prediction for this line: {ended}.")
    labels = Coded.of(names)
    check_classes(source, labels, np.array(numbers, np.int64), required=True)
    return labels
