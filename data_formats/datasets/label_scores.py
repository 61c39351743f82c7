"""All the scores of a predictions file, of which `label_lines` keeps only the first two."""

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.svmlight import NUMBER
from svmstruct_py.data_formats.errors import quote
from svmstruct_py.data_formats.io.source import Source


def read_label_scores(source: Source) -> Floats:
    """Return a row for each line: the numbers after its first field."""
    rows: list[Floats] = []
    for number, line in source.lines():
        if not (fields := [field.decode() for field in line.encode().split()]):
            continue
        if rows and len(fields) - 1 != len(rows[0]):
            raise source.error(number, "the line has more or fewer scores than the first.")
        if text := next((text for text in fields[1:] if not NUMBER.fullmatch(text)), None):
            raise source.error(number, f"{quote(text)} is not a score.")
        rows.append(np.array(fields[1:], np.float64))
    return np.array(rows)
