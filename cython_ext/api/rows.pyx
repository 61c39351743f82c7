"""Sparse input rows, checked once so that the kernels need not check them."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from svmstruct_py.cython_ext.base import lazy_numpy as np
from svmstruct_py.cython_ext.base.plain cimport plain_floats


@cython.final
cdef class FeatureRows:
    """A CSR matrix. `values` is None when all are 1. A row may repeat a feature."""

    def __init__(
        self,
        const int64_t[::1] indptr not None,
        const int32_t[::1] indices not None,
        const double[::1] values,
        int64_t n_features,
    ):
        check_offsets(indptr, indices.shape[0])
        check_codes(indices, n_features)
        if indptr.shape[0] > INT32_MAX or n_features - 1 > INT32_MAX:
            raise ValueError("more than 2^31 rows or features")
        if values is not None and (values.shape[0] != indices.shape[0] or not are_finite(values)):
            raise ValueError("each feature needs one finite value")
        self.indptr, self.indices, self.values = indptr, indices, values
        self.n_rows = indptr.shape[0] - 1
        self.n_features = n_features

    def entries(self):
        """Return all the rows' features and values."""
        values = np.ones(self.indices.shape[0]) if self.values is None else np.array(self.values)
        return np.array(self.indices), values

    def arrays(self):
        """Return the first three arguments of the constructor."""
        values = None if self.values is None else np.asarray(self.values)
        return np.asarray(self.indptr), np.asarray(self.indices), values

    def take(self, chosen):
        """Return the chosen rows, in their order."""
        check_range(chosen, self.n_rows)
        return FeatureRows(*take_rows(*self.arrays(), chosen), self.n_features)

    def squared_norms(self):
        cdef Table table = self.place(0, 1)
        cdef double[::1] dense = np.zeros(self.n_features + 1), norms = np.zeros(self.n_rows)
        cdef int64_t row
        with nogil:
            for row in range(self.n_rows):
                add_row(&table, row, 1, &dense[0], 1)
                norms[row] = dot_row(&table, row, &dense[0], 1)
                clear_row(&table, row, &dense[0])
        return np.asarray(norms)

    def scores(self, w, width):
        """Return the rows times w, which is a flat (n_features, width) matrix."""
        return np.asarray(self.flat_scores(w, width)).reshape(self.n_rows, width)

    def flat_scores(self, const double[::1] w not None, int64_t width):
        """Return `scores` row after row, in a plain array."""
        if not 0 < width <= INT32_MAX or w.shape[0] != self.n_features * width:
            raise ValueError("w does not fit the rows")
        cdef Table table = self.place(0, width)
        result = plain_floats(self.n_rows * width)
        cdef double[::1] out = result
        cdef int64_t row
        with nogil:
            if width == 1:
                for row in range(self.n_rows):
                    out[row] = dot_row(&table, row, &w[0], 1)
            else:
                score_rows(&table, 0, self.n_rows, &w[0], &out[0])
        return result

    def combine(self, const double[::1] factors not None):
        """Return the sum of the rows, each times its factor."""
        if factors.shape[0] != self.n_rows:
            raise ValueError("need one factor a row")
        cdef Table table = self.place(0, 1)
        cdef double[::1] total = np.zeros(self.n_features)
        cdef int64_t row
        with nogil:
            for row in range(self.n_rows):
                if factors[row]:
                    add_row(&table, row, factors[row], &total[0], 1)
        return np.asarray(total)

    def variance(self):
        """Return the mean squared distance of a row from the mean row.

        What all rows share tells no two apart. The result is at least a thousandth of
        the mean squared norm, since the solvers slow down as the two diverge.
        """
        cdef double n = max(self.n_rows, 1), squares = self.indices.shape[0]
        mean = self.combine(np.full(self.n_rows, 1 / n))
        if self.values is not None:
            squares = np.einsum("i,i", self.values, self.values)
        return max(squares / n - float(np.einsum("i,i", mean, mean)), squares / n / 1000)

    cdef Table place(self, int64_t base, int64_t width) noexcept:
        cdef const double* values = NULL
        if self.values is not None:
            values = &self.values[0]
        return Table(
            &self.indptr[0], &self.indices[0], values, self.n_rows, self.n_features, base, width
        )


def take_rows(indptr, indices, values, chosen):
    """Return the three arrays of some rows of a CSR matrix."""
    lengths = indptr[chosen + 1] - indptr[chosen]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    places = np.arange(lengths.sum()) + np.repeat(indptr[chosen] - offsets[:len(chosen)], lengths)
    return offsets, indices[places], None if values is None else values[places]


def as_flags(values):
    """Return one byte, 0 or 1, for each value."""
    return np.ascontiguousarray(values, bool).view(np.uint8)


cdef bint are_finite(const double[::1] values) noexcept:
    cdef int64_t k, count = 0
    for k in range(values.shape[0]):
        count += isfinite(values[k])
    return count == values.shape[0]


cdef int check_codes(const int32_t[::1] codes, int64_t size) except -1:
    cdef int32_t last = <int32_t>min(size - 1, INT32_MAX), signs = 0
    cdef int64_t k
    for k in range(codes.shape[0]):
        signs |= codes[k] | <int32_t>(<unsigned int>last - <unsigned int>codes[k])
    if size < 0 or signs < 0:
        raise ValueError(f"an index lies outside 0 to {size - 1}")
    return 0


def check_offsets(const int64_t[:] offsets not None, total):
    """Raise ValueError unless `offsets` climbs from 0 to `total`."""
    cdef int64_t k, size = offsets.shape[0]
    if not size or offsets[0] != 0 or offsets[size - 1] != total:
        raise ValueError(f"offsets must run from 0 to {total}")
    for k in range(1, size):
        if offsets[k] < offsets[k - 1]:
            raise ValueError("offsets must not decrease")


def check_range(indices, size):
    """Raise ValueError unless every index lies in [0, size)."""
    indices = np.asarray(indices)
    if size < 0 or (indices.size and (indices.min() < 0 or indices.max() >= size)):
        raise ValueError(f"an index lies outside 0 to {size - 1}")
