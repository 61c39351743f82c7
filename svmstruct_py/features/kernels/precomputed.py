"""A kernel whose values are the inputs: each is a row of the matrix, as in LIBSVM."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.kernel_blocks import Block, BlockPoints
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Items, Vectors
from svmstruct_py.features.kernels.dense import as_dense, padded
from svmstruct_py.features.kernels.items import ItemPoints
from svmstruct_py.features.kernels.kernel import PRECOMPUTED

# Of the largest value. Files are often written with few digits.
ASYMMETRY = 1e-3
ROW_FORM = "A row has its kernel value with each training example, in their order."


class Numbered(NamedTuple):
    """A training row that knows its own column, so that it can be in any fold."""

    column: int
    values: Floats


def numbered(inputs: Vectors) -> Items:
    """Check a training matrix. Feature 0 is a row's serial number, by default its place."""
    if _is_numbered(inputs):
        assert isinstance(inputs, Items)
        return inputs
    values, serials, is_whole = as_dense(inputs)
    n, length = values.shape
    if not serials.any():
        if length > n or (length < n and (is_whole or values.all())):
            raise InputError(
                f"the kernel matrix is {n:,} by {length:,}, not square.", hint=ROW_FORM
            )
        serials = np.arange(1.0, n + 1)
    if len(wrong := np.flatnonzero((serials < 1) | (serials > max(n, length)) | (serials % 1 > 0))):
        raise InputError(
            f"row {wrong[0] + 1:,} of the kernel matrix has the serial number "
            f"{serials[wrong[0]]:g}, which is none of its columns.",
            hint="A line starts with its label and 0:serial, counted from 1.",
        )
    columns = serials.astype(np.int64) - 1
    values = padded(values, int(columns.max()) + 1)
    square = values[:, columns]
    difference = square - square.T
    row, column = divmod(int(difference.argmax()), n)
    if difference[row, column] > ASYMMETRY * max(square.max(), -square.min()):
        raise InputError(
            f"the kernel matrix is not symmetric: between the examples {columns[row] + 1:,} and "
            f"{columns[column] + 1:,} it has {square[row, column]:g} and {square[column, row]:g}.",
            hint=ROW_FORM,
        )
    if difference[row, column]:
        values[:, columns] = (square + square.T) / 2
    return Items.holding(list(map(Numbered, columns.tolist(), values)))


def _is_numbered(inputs: Vectors) -> bool:
    return isinstance(inputs, Items) and bool(inputs) and isinstance(inputs.items[0], Numbered)


@dataclass(frozen=True)
class PrecomputedKernel:
    """A row has `length` values. Where training had no 0, a shorter row has not left zeros out."""

    name: str
    length: int
    has_zeros: bool

    @classmethod
    def fitted(
        cls, settings: Mapping[str, Any], inputs: Vectors, function: object
    ) -> "PrecomputedKernel":
        rows = [row.values for row in numbered(inputs).items]
        return cls(PRECOMPUTED, len(rows[0]), not all(map(np.all, rows)))

    @classmethod
    def from_state(cls, state: Mapping[str, Any], function: object = None) -> "PrecomputedKernel":
        has_zeros = stored.of_type(state["has_zeros"], bool)
        return cls(PRECOMPUTED, stored.whole(state["length"], 1), has_zeros)

    def get_state(self) -> dict[str, Any]:
        return asdict(self)

    def points(self, inputs: Vectors) -> "MatrixRows":
        if _is_numbered(inputs):
            columns, rows = zip(*inputs.tolist(), strict=True)
            return MatrixRows(np.array(rows), np.array(columns))
        values, _, is_whole = as_dense(inputs)
        length = values.shape[1]
        is_short = length < self.length and (is_whole or not self.has_zeros)
        if len(values) and (length > self.length or is_short):
            text = f"the rows have {length:,} kernel values, but had {self.length:,} in training."
            raise InputError(text, hint=ROW_FORM)
        return MatrixRows(padded(values, self.length), None)

    def restore(self, state: Mapping[str, Any]) -> "MatrixRows":
        columns = stored.array(state["support.columns"], np.int64, None)
        if not ((columns >= 0) & (columns < self.length)).all():
            raise ValueError("a support vector is no column of the matrix")
        return MatrixRows(None, columns)

    def __str__(self) -> str:
        return f"{self.name}, with {self.length:,} columns"


class MatrixRows(ItemPoints):
    """A new row has `values`, a stored one its own place among the `columns`, and others both."""

    def __init__(self, values: Any, columns: Any) -> None:
        self.values, self.columns = values, columns
        self.n_rows = len(columns if values is None else values)

    def against(self, targets: BlockPoints, chosen: Indices) -> Block:
        assert isinstance(targets, MatrixRows)

        def block(rows: Indices, first: int, end: int) -> Floats:
            if self.values is not None and targets.columns is not None:
                return np.ascontiguousarray(
                    self.values[rows[:, None], targets.columns[chosen[first:end]]]
                )
            return np.ascontiguousarray(targets.values[chosen[first:end], self.columns[rows, None]])

        return block

    def take(self, chosen: Indices) -> "MatrixRows":
        return MatrixRows(*(x if x is None else x[chosen] for x in (self.values, self.columns)))

    def titles(self) -> list[str]:
        return [f"example {column + 1}" for column in self.columns.tolist()]

    def get_state(self) -> dict[str, Any]:
        return {"support.columns": self.columns}
