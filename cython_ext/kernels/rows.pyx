"""Rows of a kernel matrix, computed, stored and summed a panel of columns at a time.

A panel's columns are read once for the whole batch, and a value that is not to be
stored never leaves the processor's cache. Threads take different panels.
"""

cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.kernels.columns cimport PANEL, TILE, Columns
from svmstruct_py.cython_ext.kernels.points cimport RBF
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.simd cimport add_scaled, count_marks, sum_rows

cdef extern from "kernels/lookups.h" nogil:
    void find_places(
        uint16_t* places, const uint8_t* counts, int16_t factor, int16_t own, const int16_t* others
    )
    void add_four_rows(
        double* out, const double* lookup, const uint16_t* places, const double* factors,
        int64_t size,
    )


cdef enum:
    GROUP = 16  # rows that meet a tile in turn


def add_block(
    const double[:, ::1] fresh not None,
    int64_t first,
    double[:, ::1] store not None,
    const int64_t[::1] slots not None,
    const uint8_t[::1] stored not None,
    double[:, ::1] out not None,
    const double[:, ::1] coefficients not None,
):
    """Do as a `RowBatch` does, given the rows that are not stored, from the column `first` on."""
    cdef int64_t i, c, n_fresh = 0, size = fresh.shape[1], n_rows = slots.shape[0]
    cdef const double* values
    cdef const double* waiting[4]
    cdef double factors[4]
    cdef int64_t k, n_waiting
    for i in range(min(n_rows, stored.shape[0])):
        n_fresh += not stored[i]
        if not (0 if stored[i] else -1) <= slots[i] < store.shape[0]:
            raise ValueError("there is no such slot")
    if (
        not n_rows == stored.shape[0] == coefficients.shape[0]
        or n_fresh != fresh.shape[0]
        or coefficients.shape[1] != out.shape[0]
        or not 0 <= first <= min(store.shape[1], out.shape[1]) - size
    ):
        raise ValueError("the arrays do not fit the block")
    with nogil:
        n_fresh = 0
        for i in range(n_rows):
            if not stored[i] and slots[i] >= 0:
                memcpy(&store[slots[i], first], &fresh[n_fresh, 0], size * sizeof(double))
            n_fresh += not stored[i]
        for c in range(out.shape[0]):
            n_fresh = n_waiting = 0
            for i in range(n_rows):
                if stored[i]:
                    values = &store[slots[i], first]
                else:
                    values, n_fresh = &fresh[n_fresh, 0], n_fresh + 1
                waiting[n_waiting], factors[n_waiting] = values, coefficients[i, c]
                n_waiting += coefficients[i, c] != 0
                if n_waiting == 4:
                    add_four(&out[c, first], factors, waiting, size)
                    n_waiting = 0
            for k in range(n_waiting):
                add_scaled(&out[c, first], factors[k], waiting[k], size)


cdef inline void add_four(
    double* out, const double* factors, const double** rows, int64_t size
) noexcept nogil:
    """It rounds as four calls of `add_scaled` do, but waits for four rows' memory at once."""
    cdef double a = factors[0], b = factors[1], c = factors[2], d = factors[3]
    cdef int64_t k
    for k in range(size):
        out[k] = out[k] + a * rows[0][k] + b * rows[1][k] + c * rows[2][k] + d * rows[3][k]


def gather(
    const double[:, ::1] store not None,
    const int64_t[::1] slots not None,
    const int64_t[::1] columns not None,
    double[:, ::1] out not None,
):
    """Copy some columns of store[slots[i]] to out[i], unless that slot is -1."""
    cdef int64_t i, k
    check_range(columns, store.shape[1])
    check_range(np.add(slots, 1), store.shape[0] + 1)
    if out.shape[0] != slots.shape[0] or out.shape[1] != columns.shape[0]:
        raise ValueError("the arrays do not fit")
    with nogil:
        for i in range(slots.shape[0]):
            for k in range(columns.shape[0] * (slots[i] >= 0)):
                out[i, k] = store[slots[i], columns[k]]


@cython.final
cdef class RowBatch:
    """Row i is in store[slots[i]] if `stored[i]`; otherwise it is put there, unless that is -1."""

    cdef Columns columns
    cdef const int64_t[::1] rows, slots
    cdef const uint8_t[::1] stored
    cdef double[:, ::1] store, out
    cdef const double[:, ::1] coefficients
    cdef bint is_counted_sum
    # Row i's features in the tiles are entries starts[i] to middles[i], and its others follow.
    cdef int64_t[::1] starts, middles
    cdef int32_t[::1] features
    cdef double[::1] values

    def __init__(self, Columns columns not None, rows, store, slots, stored):
        cdef Table table = columns.sources.table
        cdef int64_t i, k, at, end
        check_range(rows, columns.sources.rows.n_rows)
        check_range(slots[stored | (slots != -1)], len(store))
        if not len(rows) == len(slots) == len(stored) or store.shape[1] != columns.size:
            raise ValueError("need a slot for each row, as wide as the matrix")
        self.columns, self.rows, self.store = columns, rows, store
        self.slots, self.stored = slots, stored.view(np.uint8)
        self.out, self.coefficients = None, np.zeros((len(rows), 0))
        offsets = columns.sources.rows.arrays()[0]
        lengths = np.where(stored, 0, offsets[rows + 1] - offsets[rows])
        self.starts = np.concatenate([[0], np.cumsum(lengths)])
        self.middles = np.array(self.starts)
        self.features = np.empty(lengths.sum() + 1, np.int32)
        self.values = np.empty(lengths.sum() + 1)
        for i in range(self.rows.shape[0]):
            end = self.starts[i + 1]
            if self.stored[i]:
                continue
            for k in range(table.indptr[self.rows[i]], table.indptr[self.rows[i] + 1]):
                if columns.places[table.indices[k]] >= 0:
                    at, self.middles[i] = self.middles[i], self.middles[i] + 1
                    self.features[at] = columns.places[table.indices[k]]
                else:
                    at = end = end - 1
                    self.features[at] = table.indices[k]
                self.values[at] = table.values[k] if table.values != NULL else 1

    def add_to(self, out, coefficients):
        """Let `run` also add coefficients[i, c] times row i to out[c], in the order of the rows."""
        if (*coefficients.shape, self.columns.size) != (self.rows.shape[0], *out.shape):
            raise ValueError("the arrays do not fit the batch")
        self.out, self.coefficients = out, coefficients
        self.is_counted_sum = self.columns.counting and len(out) == 1 and not len(self.store)

    def run(self, int64_t first_panel, int64_t end_panel):
        cdef int64_t[::1] cursors = np.empty(self.features.shape[0], np.int64)
        cdef double[:, ::1] scratch = np.empty((GROUP, PANEL))
        cdef int64_t panel, group, i, c, k, first, size, end, n_rows = self.rows.shape[0]
        cdef double* values
        cdef double factor
        cdef uint16_t places[PANEL]
        cdef const double* lookup = &self.columns.lookup[0] if self.columns.counting else NULL
        if not 0 <= first_panel <= end_panel <= self.columns.n_panels:
            raise ValueError("there are no such panels")
        with nogil:
            self.seek(&cursors[0], first_panel * PANEL)
            for panel in range(first_panel, end_panel):
                first = panel * PANEL
                size = min(self.columns.size - first, PANEL)
                end = self.add_counted(first, size, &cursors[0]) if self.is_counted_sum else 0
                while end < n_rows:
                    group, end = end, min(end + GROUP, n_rows)
                    if not self.columns.counting:
                        self.multiply_tiles(group, end, first, size, &scratch[0, 0])
                    for i in range(group, end):
                        values = &scratch[i - group, 0]
                        if self.stored[i]:
                            values = &self.store[self.slots[i], first]
                        elif self.columns.counting:
                            self.count(i, first, size, &cursors[0], places)
                            for k in range(size):
                                values[k] = lookup[places[k]]
                        else:
                            self.finish(i, first, size, &cursors[0], values)
                        if self.slots[i] >= 0 and not self.stored[i]:
                            memcpy(&self.store[self.slots[i], first], values, size * sizeof(double))
                        for c in range(self.coefficients.shape[1]):
                            factor = self.coefficients[i, c]
                            if factor != 0:
                                add_scaled(&self.out[c, first], factor, values, size)

    cdef void seek(self, int64_t* cursors, int64_t column) noexcept nogil:
        """Find where each rare feature's list reaches `column`."""
        cdef int64_t i, k, low, high
        for i in range(self.rows.shape[0]):
            for k in range(self.middles[i], self.starts[i + 1]):
                low = self.columns.starts[self.features[k]]
                high = self.columns.starts[self.features[k] + 1]
                while low < high:
                    if self.columns.listed[(low + high) // 2] < column:
                        low = (low + high) // 2 + 1
                    else:
                        high = (low + high) // 2
                cursors[k] = low

    cdef void multiply_tiles(
        self, int64_t group, int64_t end, int64_t first, int64_t size, double* out
    ) noexcept nogil:
        cdef int64_t tile, i
        for tile in range((size + TILE - 1) // TILE):
            for i in range(group, end):
                if not self.stored[i]:
                    sum_rows(
                        out + (i - group) * PANEL + tile * TILE,
                        &self.columns.tiles[first // TILE + tile, 0, 0],
                        TILE,
                        &self.features[self.starts[i]],
                        &self.values[self.starts[i]],
                        self.middles[i] - self.starts[i],
                        0,
                    )

    cdef void finish(
        self, int64_t i, int64_t first, int64_t size, int64_t* cursors, double* values
    ) noexcept nogil:
        """Add the rare features' products to the tiles', and apply the kernel."""
        cdef const int32_t* listed = &self.columns.listed[0]
        cdef int64_t k, at, end
        for k in range(self.middles[i], self.starts[i + 1]):
            at, end = cursors[k], self.columns.starts[self.features[k] + 1]
            while at < end and listed[at] < first + size:
                values[listed[at] - first] += self.values[k] * self.columns.values[at]
                at += 1
            cursors[k] = at
        cdef double own = self.columns.sources.squared_norms[self.rows[i]]
        self.columns.sources.apply(values, size, own, &self.columns.squared_norms[first])

    cdef int64_t add_counted(self, int64_t first, int64_t size, int64_t* cursors) noexcept nogil:
        """Add the rows to one sum, four at a time. Return how many were added."""
        cdef uint16_t places[4 * PANEL]
        cdef int64_t i, n_rows = self.rows.shape[0] // 4 * 4
        for i in range(n_rows):
            self.count(i, first, size, cursors, places + i % 4 * PANEL)
            if i % 4 == 3:
                add_four_rows(
                    &self.out[0, first], &self.columns.lookup[0], places,
                    &self.coefficients[i - 3, 0], size,
                )
        return n_rows

    cdef void count(
        self, int64_t i, int64_t first, int64_t size, int64_t* cursors, uint16_t* places
    ) noexcept nogil:
        """Write each value's place in the lookup: the squared distance, or the product."""
        cdef const int32_t* listed = &self.columns.listed[0]
        cdef const int16_t* lengths = &self.columns.lengths[first]
        cdef uint8_t counts[PANEL]
        cdef int16_t own
        cdef int64_t k, at, end
        count_marks(
            counts,
            &self.columns.marks[first // PANEL, 0, 0],
            &self.features[self.starts[i]],
            self.middles[i] - self.starts[i],
        )
        for k in range(self.middles[i], self.starts[i + 1]):
            at, end = cursors[k], self.columns.starts[self.features[k] + 1]
            while at < end and listed[at] < first + size:
                counts[listed[at] - first] += 1
                at += 1
            cursors[k] = at
        if self.columns.sources.kind == RBF:
            own = <int16_t>self.columns.sources.squared_norms[self.rows[i]]
            find_places(places, counts, -2, own, lengths)
        else:
            find_places(places, counts, 1, 0, lengths)
