"""A table of misclassification costs: a row for each true class, a column for each predicted."""

from collections.abc import Sequence

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.datasets.svmlight import class_key
from svmstruct_py.data_formats.datasets.svmlight_scan import NUMBER
from svmstruct_py.data_formats.errors import counted, quote
from svmstruct_py.data_formats.io.source import Source

LARGEST_COST = 1e100

Row = tuple[int, list[str]]


def read_cost_matrix(source: Source, classes: Sequence[str]) -> Floats:
    """Return the costs in the order of `classes`.

    A bare square table is in that order already. Otherwise a first line names the
    columns, each later line starts with its class, and classes that the data lacks
    are left out.
    """
    rows = [
        (number, fields)
        for number, line in source.lines()
        if (fields := line.partition("#")[0].split())
    ]
    if not rows:
        raise source.error(None, "the file has no costs.")
    keys = [class_key(name) for name in classes]
    if len(rows) > 1 and len(rows[1][1]) == len(rows[0][1]) + 1 == len(rows):
        (header_line, header), *rows = rows
        columns = _places(source, header_line, header, keys, "column")
        order = _places(source, None, [fields[0] for _, fields in rows], keys, "row")
        rows = [(number, fields[1:]) for number, fields in rows]
    elif len(rows) == len(keys):
        columns = order = list(range(len(keys)))
    else:
        raise source.error(
            rows[-1][0],
            f"the table has {counted(len(rows), 'row')} for {len(keys)} classes.",
            f"Give a square table in the order {' '.join(classes[:30])}, or name the classes.",
        )
    costs = np.array([_costs(source, row, len(rows)) for row in rows])[np.ix_(order, columns)]
    for place, cost in enumerate(costs.diagonal()):
        if cost:
            message = (
                f"predicting {quote(classes[place])} correctly costs {cost:g}; it must cost 0."
            )
            raise source.error(rows[order[place]][0], message)
    return costs


def _places(
    source: Source, line: int | None, names: list[str], keys: list[str], what: str
) -> list[int]:
    places = {class_key(name): place for place, name in enumerate(names)}
    if len(places) < len(names):
        raise source.error(line, f"two {what}s name the same class.")
    for key in keys:
        if key not in places:
            raise source.error(line, f"the class {quote(key)} has no {what}.")
    return [places[key] for key in keys]


def _costs(source: Source, row: Row, width: int) -> list[float]:
    number, fields = row
    if len(fields) != width:
        found = counted(len(fields), "cost")
        raise source.error(number, f"the row has {found}, not {width}.", "Part them with spaces.")
    for field in fields:
        if not NUMBER.fullmatch(field) or not 0 <= float(field) <= LARGEST_COST:
            hint = "A cost is a number from 0 to 1e100, with a decimal point."
            raise source.error(number, f"{quote(field)} is not a cost.", hint)
    return [float(field) for field in fields]
