"""A likelihood's rows over just the weights of a support, for a learner that makes many passes.

The vector x holds the single weights, then a dense row for each frequent feature, and then the
few weights of each rare one. So it is small enough to stay in the cache. An example's rare
weights are listed one by one, which leaves no branch to mispredict.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.api.likelihood cimport Likelihood, Support
from svmstruct_py.cython_ext.api.parts cimport SINGLE, Part
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.simd cimport prefetch


cdef extern from "solvers/split_rows.h" nogil:
    void spread_rows(
        double* out, int64_t stride, const double* steps, int32_t first, int32_t end,
        const double* by_cell, int64_t width, const int32_t* indices, const double* values,
        int64_t at, const int64_t* ends, int64_t n_rows,
    )


cdef extern from "solvers/soft.h" nogil:
    double soft(double value, double threshold)
    void sum_soft_rows(
        double* out, const double* matrix, int64_t width, const int32_t* rows,
        const double* values, int64_t count, int64_t known, double l1, const double* steps,
    )


cdef enum:
    LINE = 8  # numbers in a cache line


def feature_sums(Likelihood likelihood not None, const double[::1] prices not None):
    """Return, by feature, its entries in the examples that have a price, and Σ price * value²."""
    cdef Table table = likelihood.outputs.tables[0]
    cdef const int64_t[::1] starts = likelihood.row_starts
    cdef double[:, ::1] sums = np.zeros((table.n_features, 2))
    cdef int64_t example, k
    cdef double price, value
    if prices.shape[0] != starts.shape[0] - 1:
        raise ValueError("need one price an example")
    with nogil:
        for example in range(prices.shape[0]):
            price = prices[example]
            for k in range(table.indptr[starts[example]], table.indptr[starts[example + 1]]):
                value = table.values[k] if table.values != NULL else 1
                sums[table.indices[k], 0] += price != 0
                sums[table.indices[k], 1] += price * value * value
    return np.asarray(sums).T


def single_squares(Likelihood likelihood not None, const double[::1] prices not None):
    """Return, by single weight, Σ price * value² over the parts of the true outputs."""
    cdef Table table = likelihood.outputs.tables[0]
    cdef int64_t example, base = table.n_features * table.width
    cdef double[::1] sums = np.zeros(likelihood.outputs.size_psi - base)
    cdef Part* part
    if prices.shape[0] != likelihood.outputs.n_examples:
        raise ValueError("need one price an example")
    with nogil:
        for example in range(prices.shape[0]):
            likelihood.outputs.open_cut(1, 0)
            likelihood.observe(example)
            for part in likelihood.outputs.cut.parts[:likelihood.outputs.cut.n_parts]:
                if part.atom.table == SINGLE:
                    sums[part.atom.offset - base] += prices[example] * part.coefficient ** 2
    return np.asarray(sums)


@cython.final
cdef class SplitRows:
    """`dense` lists the features with dense rows: the `leading` ones, and then those that keep all
    their weights or have at least as many entries (`counts`) as there are columns.

    `places` says where in x the support's weights lie. The dense rows' other weights, `holes`,
    must stay 0. Before use, call `count_links` for the examples, then `allocate`, then `split`.
    """

    def __init__(self, Likelihood likelihood not None, Support support not None, counts, leading):
        self.likelihood, self.starts = likelihood, likelihood.row_starts
        self.table = likelihood.outputs.tables[0]
        self.width = width = self.table.width
        self.stride = stride = width if width < 4 else (width + 3) // 4 * 4
        lengths, columns = support.first_table()
        others = ~leading & ((lengths == width) | (counts >= width))
        self.dense = dense = np.append(np.flatnonzero(leading), np.flatnonzero(others))
        self.n_singles = len(support.indices) - len(columns)
        self.dense_base = (self.n_singles + LINE - 1) // LINE * LINE
        self.rare_base = self.dense_base + len(dense) * stride

        rare_lengths = lengths.copy()
        rare_lengths[dense] = 0
        firsts = self.rare_base + np.cumsum(rare_lengths) - rare_lengths
        self.size = self.rare_base + rare_lengths.sum()
        self.codes = codes = np.column_stack([~firsts, rare_lengths]).astype(np.int32)
        codes[dense, 0] = np.arange(len(dense))

        firsts[dense] = np.arange(self.dense_base, self.rare_base, stride)
        places = np.repeat(firsts, lengths) + columns
        is_rare = places >= self.rare_base
        places[is_rare] = np.arange(self.rare_base, self.size)
        singles = np.arange(self.n_singles)
        self.rare_columns, self.places = columns[is_rare], np.append(places, singles)
        is_hole = np.zeros(self.size, bool)
        is_hole[self.dense_base:self.rare_base].reshape(-1, stride)[:, :width] = True
        is_hole[places] = False
        self.holes = np.flatnonzero(is_hole)
        self.link_starts = np.zeros(self.starts.shape[0], np.int64)

    def zeros(self):
        """Return an x whose dense rows lie on as few cache lines as they can."""
        room = np.zeros(self.size + LINE)
        first = -room.ctypes.data // room.itemsize % LINE
        return room[first:first + self.size]

    def count_links(self, const int64_t[::1] examples not None):
        cdef int64_t example, at, k, total
        check_range(examples, self.starts.shape[0] - 1)
        with nogil:
            for at in range(examples.shape[0]):
                example, total = examples[at], 0
                for k in range(
                    self.table.indptr[self.starts[example]],
                    self.table.indptr[self.starts[example + 1]],
                ):
                    total += self.codes[self.table.indices[k], 1]
                self.link_starts[example + 1] = total

    def allocate(self):
        self.link_starts = starts = np.cumsum(self.link_starts)
        n_links, n_entries = starts[len(starts) - 1], self.table.indptr[self.table.n_rows]
        self.indices, self.links = np.empty(n_entries, np.int32), np.empty((n_links, 2), np.int32)
        self.ends = np.empty(self.table.n_rows, np.int64)
        if self.table.values != NULL:
            self.values, self.link_values = np.empty(n_entries), np.empty(n_links)

    def split(
        self,
        const int64_t[::1] examples not None,
        const double[::1] metric not None,
        double[::1] norms not None,
    ):
        """Also write the rows' squared `norms`, in which a dense feature counts by its `metric`."""
        cdef int64_t at
        check_range(examples, self.starts.shape[0] - 1)
        if (metric.shape[0], norms.shape[0]) != (len(self.dense), self.table.n_rows):
            raise ValueError("need a number for each dense feature, and room for each row")
        with nogil:
            for at in range(examples.shape[0]):
                self.split_example(examples[at], &metric[0], &norms[0])

    cdef void split_example(
        self, int64_t example, const double* metric, double* norms
    ) noexcept nogil:
        cdef Table table = self.table
        cdef Link* links = <Link*>&self.links[0, 0]
        cdef int64_t row, k, end, n_links = self.link_starts[example]
        end = table.indptr[self.starts[example]]
        cdef int32_t code, place, cell = 0
        cdef double value, norm
        for row in range(self.starts[example], self.starts[example + 1]):
            norm = 0
            for k in range(table.indptr[row], table.indptr[row + 1]):
                code = self.codes[table.indices[k], 0]
                value = table.values[k] if table.values != NULL else 1
                norm += (metric[code] if code >= 0 else 1) * value * value
                self.indices[end] = code
                if table.values != NULL:
                    self.values[end] = value
                end += code >= 0
                for place in range(~code, ~code + self.codes[table.indices[k], 1]):
                    links[n_links] = Link(place, cell + self.rare_columns[place - self.rare_base])
                    if table.values != NULL:
                        self.link_values[n_links] = value
                    n_links += 1
            self.ends[row], norms[row] = end, norm
            cell += <int32_t>table.width

    cdef void score(
        self, int64_t example, const double* x, Thresholds thresholds, double* out
    ) noexcept nogil:
        """Write the scores of the example's rows by column, and then the single weights.

        `out` needs room for `stride` numbers more.
        """
        cdef int64_t first = self.starts[example], end = self.starts[example + 1], row, k
        cdef double weight, l1 = thresholds.l1
        cdef const Link* links = <const Link*>&self.links[0, 0]
        cdef const double* values = &self.link_values[0] if self.table.values != NULL else NULL
        for k in range(self.link_starts[example], self.link_starts[example + 1]):
            prefetch(x + links[k].place)
        k = self.table.indptr[first]
        for row in range(first, end):
            sum_soft_rows(
                out + (row - first) * self.width, x + self.dense_base, self.stride,
                &self.indices[k], &self.values[k] if values != NULL else NULL,
                self.ends[row] - k, self.ends[end - 1] - k, l1, thresholds.feature_steps,
            )
            k = self.ends[row]
        for k in range(self.link_starts[example], self.link_starts[example + 1]):
            weight = soft(x[links[k].place], l1) if l1 else x[links[k].place]
            out[links[k].cell] += weight * (values[k] if values != NULL else 1)
        out += (end - first) * self.width
        for k in range(self.n_singles):
            out[k] = soft(x[k], l1 * thresholds.single_steps[k])

    cdef void add_dense(
        self, int64_t example, const double* by_cell, const double* steps,
        int32_t first, int32_t end, double* x,
    ) noexcept nogil:
        """Add the rows times `by_cell` to the dense rows `first` to `end`, each times its step."""
        cdef int64_t row = self.starts[example]
        spread_rows(
            x + self.dense_base, self.stride, steps, first, end, by_cell, self.width,
            &self.indices[0], &self.values[0] if self.table.values != NULL else NULL,
            self.table.indptr[row], &self.ends[row], self.starts[example + 1] - row,
        )

    cdef void add_rare(self, int64_t example, const double* by_cell, double* x) noexcept nogil:
        cdef const Link* links = <const Link*>&self.links[0, 0]
        cdef const double* values = &self.link_values[0] if self.table.values != NULL else NULL
        cdef int64_t k
        for k in range(self.link_starts[example], self.link_starts[example + 1]):
            x[links[k].place] += by_cell[links[k].cell] * (values[k] if values != NULL else 1)
