"""The weights that concern some labels, or whose features have some text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.weights import PLAIN, WeightBlock
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.data_formats.errors import quote, quote_some


@dataclass(frozen=True)
class Selection:
    labels: Sequence[str] = ()
    feature: str | None = None

    def check(self, tables: Sequence[WeightBlock]) -> None:
        sides = [side for table in tables for side in (table.rows, table.columns)]
        for label in self.labels:
            if not any(side.mentioning(label).any() for side in sides):
                known = [] if tables[0].columns is PLAIN else list(tables[0].columns)
                hint = f" It has them for {quote_some(known)}." if known else ""
                raise UsageError(f"the model has no weights for the label {quote(label)}.{hint}")

    def cells(self, table: WeightBlock, scores: Floats) -> Mask:
        """Say which of a table's weights are chosen. None that is 0 is."""
        chosen: Mask = scores != 0
        if self.labels:
            rows, columns = (
                np.any([side.mentioning(label) for label in self.labels], axis=0)
                for side in (table.rows, table.columns)
            )
            chosen &= np.logical_or.outer(rows, columns)
        if self.feature:
            chosen &= _rows_with(table, self.feature)[:, None]
        return chosen


def _rows_with(table: WeightBlock, text: str) -> Mask:
    """A support vector has the text if one of its features does."""
    if not table.is_support:
        return table.rows.containing(text)
    assert table.inputs is not None
    indptr, numbers, _ = table.support.arrays()
    so_far = np.append(0, np.cumsum(table.inputs.containing(text)[numbers]))
    return np.asarray(np.diff(so_far[indptr]) > 0)
