"""Training examples as the originals read them: a real label, and values in single precision."""

import numpy as np

from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.text.scan_svmlight import round_to_single
from svmstruct_py.data_formats.datasets import svmlight
from svmstruct_py.data_formats.datasets.svmlight import Lines
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded


def read_training(source: Source, pool: Pool) -> tuple[Lines, Floats]:
    lines = svmlight.read_all(source, pool.map)
    round_to_single(lines.vectors.values)
    return lines, svmlight.read_grades(source, lines, required=True)


def highest_id(lines: Lines) -> int:
    return int(lines.vectors.ids.max(initial=0))


def numbered_classes(source: Source, lines: Lines, numbers: Floats) -> Coded:
    """Every class from 1 to the highest gets weights, laid out by feature ids from 1."""
    if len(wrong := np.flatnonzero((numbers < 1) | (numbers >= 2**31))):
        label = lines.labels.names[lines.labels.codes[wrong[0]]]
        hint = "Classes count from 1. `svmstruct learn` takes any."
        raise source.error(lines.numbers[wrong[0]], f"the label {label} is not a class.", hint)
    if len(zeros := np.flatnonzero(lines.vectors.ids == 0)):
        line = lines.numbers[np.searchsorted(lines.vectors.indptr, zeros[0], "right") - 1]
        hint = "Ids count from 1 in this program's models. `svmstruct learn` takes any."
        raise source.error(line, "the line has a feature with the id 0.", hint)
    n_classes = int(numbers.max())
    hint = f"Line {lines.numbers[numbers.argmax()]} has the highest. `svmstruct learn` allows gaps."
    require_memory(n_classes**2, f"the classes 1 to {n_classes:,}", hint)
    return Coded(numbers.astype(np.int32) - np.int32(1), list(range(1, n_classes + 1)))
