"""Whole rows of a kernel matrix, and sums of them."""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.kernel_points cimport Points
from svmstruct_py.cython_ext.rows cimport Table
from svmstruct_py.cython_ext.rows import check_range
from svmstruct_py.cython_ext.simd cimport add_scaled, sum_rows


cdef enum:
    TILE = 32  # targets whose dot products with one row are held in registers
    DENSE_SHARE = 16  # a feature that one target in this many has is stored densely
    STRIP = 512


@cython.final
cdef class Targets:
    """The columns of a kernel matrix, stored by feature.

    Common features are in dense tiles, and the others in lists of the targets that
    have them, so that pixels and words alike cost about their non-zero products.
    """

    cdef readonly int64_t size, padded_size
    cdef int32_t[::1] places  # by feature: its place in a tile, or -1
    cdef double[:, :, ::1] tiles
    cdef int64_t[::1] starts  # by feature: where its list starts
    cdef int32_t[::1] listed
    cdef double[::1] values
    cdef const double[::1] squared_norms

    def __init__(self, Points points not None, const int64_t[::1] chosen not None):
        cdef Table table = points.table
        cdef int64_t target, k, feature, n_dense = 0, at
        cdef double value
        check_range(chosen, points.rows.n_rows)
        self.size = chosen.shape[0]
        self.padded_size = (self.size + TILE - 1) // TILE * TILE
        self.squared_norms = np.asarray(points.squared_norms)[np.asarray(chosen)]
        self.places = np.full(table.n_features, -1, np.int32)
        # Two places ahead while counting, and one ahead while filling.
        self.starts = np.zeros(table.n_features + 2, np.int64)
        for target in range(self.size):
            for k in range(table.indptr[chosen[target]], table.indptr[chosen[target] + 1]):
                self.starts[table.indices[k] + 2] += 1
        for feature in range(table.n_features):
            if self.starts[feature + 2] * DENSE_SHARE > self.size:
                self.places[feature], self.starts[feature + 2] = <int32_t>n_dense, 0
                n_dense += 1
            self.starts[feature + 2] += self.starts[feature + 1]
        self.tiles = np.zeros((self.padded_size // TILE, max(n_dense, 1), TILE))
        self.listed = np.empty(self.starts[table.n_features + 1], np.int32)
        self.values = np.empty(self.listed.shape[0])
        for target in range(self.size):
            for k in range(table.indptr[chosen[target]], table.indptr[chosen[target] + 1]):
                feature = table.indices[k]
                value = table.values[k] if table.values != NULL else 1
                if self.places[feature] >= 0:
                    self.tiles[target // TILE, self.places[feature], target % TILE] += value
                else:
                    at = self.starts[feature + 1]
                    self.listed[at], self.values[at] = <int32_t>target, value
                    self.starts[feature + 1] += 1

    def fill(
        self,
        Points sources not None,
        const int64_t[::1] rows not None,
        double[:, ::1] out not None,
        const int64_t[::1] slots not None,
    ):
        """Write the kernel values of source rows[i] to out[slots[i]].

        Each tile is read once for all the rows, so give a dozen or more at a time.
        """
        cdef Table table = sources.table
        cdef int64_t i, k, tile, at, feature, count = 0, n_rows = rows.shape[0]
        cdef double value
        cdef double* products
        check_range(rows, sources.rows.n_rows)
        check_range(slots, out.shape[0])
        if slots.shape[0] != n_rows or out.shape[1] < self.padded_size:
            raise ValueError("need a padded slot for each row")
        if table.n_features != self.places.shape[0]:
            raise ValueError("the sources and the targets differ in their features")
        for i in range(n_rows):
            count += table.indptr[rows[i] + 1] - table.indptr[rows[i]]
        cdef int32_t[::1] places = np.empty(count + 1, np.int32)
        cdef double[::1] values = np.empty(count + 1)
        cdef int64_t[::1] starts = np.zeros(n_rows + 1, np.int64)
        with nogil:
            count = 0
            for i in range(n_rows):
                for k in range(table.indptr[rows[i]], table.indptr[rows[i] + 1]):
                    places[count] = self.places[table.indices[k]]
                    values[count] = table.values[k] if table.values != NULL else 1
                    count += places[count] >= 0 and values[count] != 0
                starts[i + 1] = count
            for tile in range(self.tiles.shape[0]):
                for i in range(n_rows):
                    sum_rows(
                        &out[slots[i], tile * TILE],
                        &self.tiles[tile, 0, 0],
                        TILE,
                        &places[starts[i]],
                        &values[starts[i]] if table.values != NULL else NULL,
                        starts[i + 1] - starts[i],
                        0,
                    )
            for i in range(n_rows):
                products = &out[slots[i], 0]
                for k in range(table.indptr[rows[i]], table.indptr[rows[i] + 1]):
                    feature = table.indices[k]
                    value = table.values[k] if table.values != NULL else 1
                    for at in range(self.starts[feature], self.starts[feature + 1]):
                        products[self.listed[at]] += value * self.values[at]
                sources.apply(products, self.size, rows[i], &self.squared_norms[0])


def accumulate(
    const double[:, ::1] stored not None,
    const int64_t[::1] slots not None,
    const int64_t[::1] columns not None,
    const double[::1] coefficients not None,
    double[:, ::1] out not None,
    int64_t first,
    int64_t end,
):
    """out[columns[k], t] += coefficients[k] * stored[slots[k], t], for first <= t < end."""
    cdef int64_t k, size
    check_range(slots, stored.shape[0])
    check_range(columns, out.shape[0])
    if not slots.shape[0] == columns.shape[0] == coefficients.shape[0]:
        raise ValueError("the arrays differ in size")
    if first < 0 or end > min(stored.shape[1], out.shape[1]):
        raise ValueError("the targets lie outside the rows")
    with nogil:
        while first < end:
            size = min(end - first, STRIP)
            for k in range(slots.shape[0]):
                add_scaled(&out[columns[k], first], coefficients[k], &stored[slots[k], first], size)
            first += size
