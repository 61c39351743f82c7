"""Scoring from the weights in use alone.

Most features have a weight for only a few labels. Such a feature gets a short list, and only
the others a whole row, so time and memory follow the weights in use.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from bisect import bisect_left

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES, SINGLE, Atom, dot_atom
from svmstruct_py.cython_ext.api.rows cimport Table, score_rows
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.packing import check_sparse
from svmstruct_py.cython_ext.base.plain cimport plain_codes, plain_floats
from svmstruct_py.cython_ext.base.simd cimport prefetch, sum_rows


cdef enum:
    NO_WEIGHTS = -1  # the head that leads to cell 0, which holds 0
    AHEAD = 32
    LISTS_AHEAD = 8


cdef tuple shapes_of(Oracle oracle):
    cdef const Table* table
    shapes = [oracle.size_psi]
    for table in oracle.tables[:<int>MAX_TABLES]:
        shapes += [table.base, table.n_features, table.width]
    return tuple(shapes)


@cython.final
cdef class SparseWeights:
    """The oracle's w, given its `values` at ascending `places`. Threads may share it.

    The weights after the oracle's tables stay dense, as `tail`.
    """

    def __init__(self, SparseOracle oracle not None, places, values):
        cdef const Table* table
        cdef int number
        cdef int64_t k
        check_sparse(oracle.size_psi, places, values, None)
        if len(places) >= INT32_MAX:
            raise MemoryError
        self.arrays, self.shapes = [], shapes_of(oracle)
        for number in range(<int>MAX_TABLES):
            table = &oracle.tables[number]
            self.n_tabled = max(self.n_tabled, table.base + table.n_features * table.width)
            own = slice(bisect_left(places, table.base), bisect_left(places, self.n_tabled))
            if table.width:
                self.lookups[number] = self.index(table, places[own], values[own])
        self.tail = plain_floats(oracle.size_psi - self.n_tabled)
        cdef double[::1] tail = self.tail
        cdef const double[::1] all_values = values
        cdef const int64_t[::1] all_places = places
        tail[:] = 0
        for k in range(bisect_left(places, self.n_tabled), len(places)):
            tail[all_places[k] - self.n_tabled] = all_values[k]

    cdef Lookup index(
        self, const Table* table, const int64_t[::1] places, const double[::1] values
    ) except *:
        cdef int64_t n = places.shape[0], width = table.width, first = 0, end, origin, feature, k
        cdef int64_t least = least_for_row(width), n_rows = 0, n_cells = 1
        cdef int32_t[::1] heads = plain_codes(table.n_features)
        # Only the pages that are written take memory.
        cdef double[::1] matrix = plain_floats(n // least * width)
        cdef double[::1] room = plain_floats((n + 1) * (sizeof(Cell) // sizeof(double)))
        cdef Cell* cells = <Cell*>&room[0]
        self.arrays += [heads, matrix, room]
        heads[:] = NO_WEIGHTS
        cells[0] = Cell(0, 0, 0)
        with nogil:
            while first < n:
                feature = (places[first] - table.base) // width
                origin, end = table.base + feature * width, first + 1
                while end < n and places[end] < origin + width:
                    end += 1
                if end - first >= least:
                    for k in range(width):
                        matrix[n_rows * width + k] = 0
                    for k in range(first, end):
                        matrix[n_rows * width + places[k] - origin] = values[k]
                    heads[feature], n_rows = <int32_t>n_rows, n_rows + 1
                else:
                    heads[feature] = ~<int32_t>n_cells
                    for k in range(first, end):
                        cells[n_cells] = Cell(
                            values[k], <int32_t>(places[k] - origin), <int32_t>(end - k - 1)
                        )
                        n_cells += 1
                first = end
        return Lookup(&heads[0], &matrix[0], cells)


cdef inline void score_sparsely(
    const Table* table, const Lookup* lookup, int64_t first, int64_t count, void* room, double* out
) noexcept nogil:
    """`room` is for three numbers a feature and one a row."""
    cdef int64_t n = table.indptr[first + count] - table.indptr[first]
    cdef int64_t last = table.indptr[table.n_rows] - 1, n_rows = 0, n_lists = 0, row, k
    cdef double* row_values = <double*>room
    cdef double* list_values = row_values + n
    cdef int32_t* rows = <int32_t*>(list_values + n)
    cdef int32_t* lists = rows + n
    cdef int64_t* ends = <int64_t*>(lists + n)  # of each row's share of `rows`
    cdef int32_t head
    cdef const Cell* cell
    cdef double value = 1
    # Which kind a feature is cannot be predicted, so they are sorted without a branch.
    for row in range(count):
        for k in range(table.indptr[first + row], table.indptr[first + row + 1]):
            prefetch(lookup.heads + table.indices[min(k + AHEAD, last)])
            head = lookup.heads[table.indices[k]]
            rows[n_rows], lists[n_lists] = head, ~head
            if table.values != NULL:
                row_values[n_rows] = list_values[n_lists] = table.values[k]
            n_rows += head >= 0
            n_lists += head < 0
        ends[row] = n_rows
    cdef int64_t start = 0, at = 0
    for k in range(min(LISTS_AHEAD, n_lists)):
        prefetch(lookup.cells + lists[k])
    for row in range(count):
        sum_rows(
            out, lookup.matrix, table.width, rows + start,
            row_values + start if table.values != NULL else NULL, ends[row] - start, n_rows - start,
        )
        start = ends[row]
        while at < table.indptr[first + row + 1] - table.indptr[first] - start:
            cell = lookup.cells + lists[min(at + LISTS_AHEAD, n_lists - 1)]
            prefetch(cell)
            prefetch(cell + 4)
            if table.values != NULL:
                value = list_values[at]
            cell, at = lookup.cells + lists[at], at + 1
            for k in range(cell.n_later + 1):
                out[cell[k].column] += value * cell[k].value
        out += table.width


cdef inline double weight_at(
    const Table* table, const Lookup* lookup, int32_t feature, int64_t column
) noexcept nogil:
    cdef int32_t head = lookup.heads[feature]
    if head >= 0:
        return lookup.matrix[head * table.width + column]
    cdef const Cell* cell = lookup.cells + ~head
    while cell.column != column and cell.n_later:
        cell += 1
    return cell.value if cell.column == column else 0


cdef class SparseOracle(Oracle):
    """An oracle that reads w only through `score_table` and `single`, so w may be sparse.

    Its tables come first in w, in their order.
    """

    def __cinit__(self):
        self.sorted_features = Buffer()

    def read_from(self, SparseWeights weights):
        """Score from `weights`, and expect their `tail` in place of w, until given None."""
        if weights is not None and weights.shapes != shapes_of(self):
            raise ValueError("the weights do not fit the oracle")
        self.sparse = weights

    cdef int check(self, Py_ssize_t example, const double[::1] w) except -1:
        if self.sparse is None:
            return Oracle.check(self, example, w)
        check_range([example], self.n_examples)
        if w.shape[0] != len(self.sparse.tail):
            raise ValueError("expected the tail of the sparse weights")
        return 0

    cdef int score_table(
        self, int table, int64_t first, int64_t count, const double* w, double* out
    ) except -1 nogil:
        """out[r, column] = the score of the table's row `first + r` in that column."""
        cdef const Table* own = &self.tables[table]
        if self.sparse is None:
            score_rows(own, first, count, w, out)
            return 0
        cdef void* room = self.sorted_features.reserve(
            (3 * (own.indptr[first + count] - own.indptr[first]) + count) * sizeof(double)
        )
        score_sparsely(own, &self.sparse.lookups[table], first, count, room, out)
        return 0

    cdef const double* single(self, const double* w, int64_t place) noexcept nogil:
        """Point to a weight that is in no table."""
        return w + (place if self.sparse is None else place - self.sparse.n_tabled)

    cdef double score_atom(self, const Atom* atom, const double* w) noexcept nogil:
        if self.sparse is None:
            return dot_atom(self.tables, atom, w)
        if atom.table == SINGLE:
            return self.single(w, atom.offset)[0]
        cdef const Table* table = &self.tables[atom.table]
        cdef double total = 0
        cdef int64_t k
        for k in range(table.indptr[atom.row], table.indptr[atom.row + 1]):
            total += (1 if table.values == NULL else table.values[k]) * weight_at(
                table, &self.sparse.lookups[atom.table], table.indices[k], atom.offset - table.base
            )
        return total
