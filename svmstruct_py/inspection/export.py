"""All of a model's weights by name, for other programs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from svmstruct_py.core.model import Model
from svmstruct_py.core.names import Names
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.io.tsv import field
from svmstruct_py.inspection.selection import Selection

HEADER = b"table\tfeature\tlabel\tweight\n"
LINES_A_BATCH = 1 << 16

Weight = tuple[str, str, str, float]


def named_weights(model: Model) -> Iterator[Weight]:
    """Yield (table, feature, label, weight) for each weight that is not 0.

    A weight is what one occurrence of the feature adds to a score. The label is "" if there
    is none. These are the lines of `svmstruct inspect --weights`.
    """
    for batch in _batches(model, Selection(), str):
        yield from batch


def weights_file(model: Model, selection: Selection) -> Iterator[bytes]:
    batches = _batches(model, selection, field)
    first = next(batches, [])  # A fault in the selection comes before any output.
    yield HEADER + _lines(first)
    yield from map(_lines, batches)


def _lines(weights: list[Weight]) -> bytes:
    return "".join([f"{a}\t{b}\t{c}\t{weight!r}\n" for a, b, c, weight in weights]).encode()


def _batches(
    model: Model, selection: Selection, show: Callable[[str], str]
) -> Iterator[list[Weight]]:
    tables = model.blocks
    selection.check(tables)
    parts = [(table, table.scores(model.w)) for table in tables]
    parts += model.batch.derived_blocks(model.w, exported=True)
    for table, scores in parts:
        chosen = selection.cells(table, scores)
        rows, columns = np.nonzero(chosen)
        sides = (table.rows, rows), (table.columns, columns)
        yield from _named(table.name, *sides, scores[chosen], show)
        if table.is_support:
            assert table.inputs is not None
            kept = np.unique(rows)
            vectors = table.support.take(kept)
            owners, (numbers, values) = kept.repeat(np.diff(vectors.arrays()[0])), vectors.entries()
            sides = (table.inputs, numbers.astype(np.int64)), (table.rows, owners)
            yield from _named("support-vector-features", *sides, values, show)


def _named(
    name: str,
    features: tuple[Names, Indices],
    labels: tuple[Names, Indices],
    values: Floats,
    show: Callable[[str], str],
) -> Iterator[list[Weight]]:
    def texts(names: Names, places: Indices) -> Any:
        distinct, codes = np.unique(places, return_inverse=True)
        return np.array(list(map(show, names.take(distinct))), object)[codes].tolist()

    for first in range(0, len(values), LINES_A_BATCH):
        part = slice(first, first + LINES_A_BATCH)
        sides = (texts(names, places[part]) for names, places in (features, labels))
        yield [(name, a, b, c) for a, b, c in zip(*sides, values[part].tolist(), strict=True)]
