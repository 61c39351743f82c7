cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.simd cimport sum_rows


# Input rows, placed in w: feature f has the weights w[base + f * width + column].
cdef struct Table:
    const int64_t* indptr
    const int32_t* indices
    const double* values  # NULL when every value is 1
    int64_t n_rows
    int64_t n_features
    int64_t base
    int64_t width


@cython.final
cdef class FeatureRows:
    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] indices
    cdef const double[::1] values
    cdef readonly int64_t n_rows, n_features

    cdef Table place(self, int64_t base, int64_t width) noexcept


cdef inline void score_rows(
    const Table* table, int64_t first, int64_t count, const double* w, double* out
) noexcept nogil:
    """out[r, column] = the score of row `first + r` in that column."""
    cdef int64_t row, start
    cdef int64_t end = table.indptr[table.n_rows]  # the next call is likely to go on from here
    # A matrix that stays in the cache gains nothing from prefetching.
    cdef bint large = table.n_features * table.width > 65536
    for row in range(first, first + count):
        start = table.indptr[row]
        sum_rows(
            out + (row - first) * table.width,
            w + table.base,
            table.width,
            table.indices + start,
            table.values + start if table.values != NULL else NULL,
            table.indptr[row + 1] - start,
            end - start if large else 0,
        )


cdef inline double dot_row(
    const Table* table, int64_t row, const double* column, int64_t stride
) noexcept nogil:
    """Return the sum of value * column[feature * stride] over the row."""
    cdef const int32_t* index = table.indices
    cdef const double* value = table.values
    cdef int64_t k = table.indptr[row], end = table.indptr[row + 1]
    cdef double even = 0, odd = 0
    if value == NULL:
        while k + 1 < end:
            even += column[index[k] * stride]
            odd += column[index[k + 1] * stride]
            k += 2
        if k < end:
            even += column[index[k] * stride]
    else:
        while k + 1 < end:
            even += value[k] * column[index[k] * stride]
            odd += value[k + 1] * column[index[k + 1] * stride]
            k += 2
        if k < end:
            even += value[k] * column[index[k] * stride]
    return even + odd


cdef inline void add_row(
    const Table* table, int64_t row, double factor, double* column, int64_t stride
) noexcept nogil:
    """column[feature * stride] += factor * value, over the row."""
    cdef const int32_t* index = table.indices
    cdef const double* value = table.values
    cdef int64_t k
    if value == NULL:
        for k in range(table.indptr[row], table.indptr[row + 1]):
            column[index[k] * stride] += factor
    else:
        for k in range(table.indptr[row], table.indptr[row + 1]):
            column[index[k] * stride] += factor * value[k]


cdef inline void clear_row(const Table* table, int64_t row, double* column) noexcept nogil:
    """column[feature] = 0, over the row."""
    cdef int64_t k
    for k in range(table.indptr[row], table.indptr[row + 1]):
        column[table.indices[k]] = 0
