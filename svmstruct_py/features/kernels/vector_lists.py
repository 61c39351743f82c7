"""A kernel between lists of vectors: the sum of another over their pairs."""

from functools import cache

import numpy as np

from svmstruct_py.core.dataset import rows_of
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.kernel_blocks import Block, BlockPoints
from svmstruct_py.core.kernel_matrix import KernelMatrix
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.kernels.points import Points
from svmstruct_py.data_formats.records import Vectors
from svmstruct_py.features.ids import FeatureIds
from svmstruct_py.features.kernels.kernel import Kernel
from svmstruct_py.features.kernels.spaces import LARGEST_KERNEL_VALUE


class VectorLists(BlockPoints):
    """List i has the vectors starts[i] to starts[i + 1]. All pairs count, or those in line."""

    def __init__(
        self, vectors: Vectors, starts: Indices, kernel: Kernel, normalises: bool, pairs_all: bool
    ) -> None:
        self.vectors, self.starts, self.n_rows = vectors, starts, len(starts) - 1
        self.kernel, self.features = kernel, FeatureIds(np.union1d(vectors.ids, [1]))
        self.points = Points(self.features.rows(vectors), kernel)
        self.definite, squares = self.points.definite, self.points.diagonal()
        if not np.abs(squares).max(initial=0) < LARGEST_KERNEL_VALUE:
            raise InputError("the vectors' kernel overflowed.", hint="Lower its degree or factor.")
        self.weights = 1 / np.sqrt(np.where(normalises & (squares > 0), squares, 1))
        positions = np.arange(len(vectors)) - starts[:-1].repeat(np.diff(starts))
        self.positions = positions * (not pairs_all)

    def against(self, targets: BlockPoints, chosen: Indices) -> Block:
        assert isinstance(targets, VectorLists)
        points = self.points
        if targets is not self:
            hidden = self.features.unseen_squares(targets.vectors, np.iinfo(np.int64).max)
            points = Points(self.features.rows(targets.vectors), self.kernel, hidden)

        @cache
        def panel(first: int, end: int) -> tuple[KernelMatrix, Indices, FeatureRows]:
            columns, sums = targets.members(chosen[first:end])
            return KernelMatrix(self.points, Pool(1), 0, points, columns), columns, sums

        def block(rows: Indices, first: int, end: int) -> Floats:
            (matrix, columns, column_sums), (own, sums) = panel(first, end), self.members(rows)
            if not (len(own) and len(columns)):
                return np.zeros((len(rows), end - first))
            require_memory(2 * len(own) * len(columns), "pairing the lines' vectors", "")
            values = matrix.rows(own)
            values *= self.positions[own, None] == targets.positions[columns]
            by_row = sums.scores(values.ravel(), len(columns))
            return np.ascontiguousarray(column_sums.scores(by_row.T.ravel(), len(rows)).T)

        return block

    def members(self, lists: Indices) -> tuple[Indices, FeatureRows]:
        """Return some lists' vectors, and the matrix that weighs them and adds them up by list."""
        vectors, starts = rows_of(self.starts, lists)
        places = np.arange(len(vectors), dtype=np.int32)
        return vectors, FeatureRows(starts, places, self.weights[vectors], len(vectors))
