"""The vectors that head a kernel matrix's columns, stored by feature."""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.kernels.points cimport RBF, Points
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.api.rows import check_range


cdef enum:
    DENSE_SHARE = 16  # a feature that more than one column in this many has is stored densely
    LINE_BYTES = 64


cdef aligned_zeros(tuple shape, dtype):
    """A vector load that straddles two cache lines costs twice as much."""
    cdef int64_t size = shape[0] * shape[1] * shape[2] * np.dtype(dtype).itemsize
    cdef unsigned char[::1] storage = np.zeros(size + LINE_BYTES, np.uint8)
    cdef int64_t start = -<size_t>&storage[0] % <size_t>LINE_BYTES
    return storage.base[start:start + size].view(dtype).reshape(shape)


@cython.final
cdef class Columns:
    """Common features are in dense tiles, and the others in lists of the columns that have
    them, so that pixels and words alike cost about their non-zero products.

    If all vectors are short and all values 1, a dot product is a count that fits a byte,
    and the kernel is looked up: that is `counting`.
    """

    def __init__(
        self, Points sources not None, Points targets not None, const int64_t[::1] chosen not None
    ):
        cdef Table table = targets.table
        cdef int64_t column, k, feature, n_dense = 0, at
        cdef double value
        check_range(chosen, targets.rows.n_rows)
        if table.n_features != sources.table.n_features:
            raise ValueError("the sources and the targets differ in their features")
        self.sources, self.size = sources, chosen.shape[0]
        self.n_panels = (self.size + PANEL - 1) // PANEL
        self.counting = max(sources.most_indicators, targets.most_indicators) <= MOST_INDICATORS
        norms = np.asarray(targets.squared_norms)[np.asarray(chosen)]
        self.squared_norms = norms
        if self.counting:
            self.lengths = lengths = np.zeros(self.n_panels * PANEL, np.int16)
            lengths[:self.size] = norms * (sources.kind == RBF)
            self.lookup = sources.tabulate(2 * MOST_INDICATORS + 1)

        self.places = np.full(table.n_features, -1, np.int32)
        # Two places ahead while the lists are measured, and one ahead while they are filled.
        self.starts = np.zeros(table.n_features + 2, np.int64)
        for column in range(self.size):
            for k in range(table.indptr[chosen[column]], table.indptr[chosen[column] + 1]):
                self.starts[table.indices[k] + 2] += 1
        for feature in range(table.n_features):
            if self.starts[feature + 2] * DENSE_SHARE * (4 if self.counting else 1) > self.size:
                self.places[feature], self.starts[feature + 2] = <int32_t>n_dense, 0
                n_dense += 1
            self.starts[feature + 2] += self.starts[feature + 1]
        n_tiles = (self.size + TILE - 1) // TILE
        if self.counting:
            self.marks = aligned_zeros((self.n_panels, max(n_dense, 1), PANEL), np.uint8)
        else:
            self.tiles = aligned_zeros((n_tiles, max(n_dense, 1), TILE), np.float64)
        self.listed = np.empty(self.starts[table.n_features + 1], np.int32)
        self.values = np.empty(self.listed.shape[0])
        for column in range(self.size):
            for k in range(table.indptr[chosen[column]], table.indptr[chosen[column] + 1]):
                feature = table.indices[k]
                value = table.values[k] if table.values != NULL else 1
                if self.places[feature] < 0:
                    at = self.starts[feature + 1]
                    self.listed[at], self.values[at] = <int32_t>column, value
                    self.starts[feature + 1] += 1
                elif self.counting:
                    self.marks[column // PANEL, self.places[feature], column % PANEL] = 1
                else:
                    self.tiles[column // TILE, self.places[feature], column % TILE] += value
