"""Rows under a kernel:  (γ x·z + r)^d,  exp(-γ ‖x - z‖²)  or  tanh(γ x·z + r)."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t

import numpy as np

from svmstruct_py.cython_ext.api.rows cimport FeatureRows, add_row, clear_row, dot_row
from svmstruct_py.cython_ext.api.rows import check_range


cdef extern from "kernels/functions.h" nogil:
    void gaussian(double* products, int64_t count, double gamma, double own, const double* others)
    void hyperbolic_tangent(double* products, int64_t count, double gamma, double coef0)
    void raise_to(double* values, int64_t count, int64_t degree)


KINDS = {"polynomial": POLYNOMIAL, "rbf": RBF, "sigmoid": SIGMOID}


@cython.final
cdef class Points:
    """`definite` says that the kernel is an inner product, whatever the rows.

    `hidden` is each row's squared length in features that no other vector has.
    `n_evaluations` is for the caller's count of kernel values.
    With no `kernel`, the rows list the matrix's own values, and serve only to build blocks.
    """

    def __init__(self, FeatureRows rows not None, kernel, hidden=0):
        self.rows, self.table = rows, rows.place(0, 1)
        if kernel is None:
            if rows.n_rows != rows.n_features:
                raise ValueError("the matrix must be square")
            self.kind, self.degree, self.most_indicators = LISTED, 1, INT64_MAX
            self.squared_norms = np.zeros(rows.n_rows)
            return
        if kernel.degree < 1:
            raise ValueError("the degree must be at least 1")
        self.kind, self.degree = KINDS[kernel.name], kernel.degree
        self.gamma, self.coef0 = kernel.gamma, kernel.coef0
        self.definite = self.kind == RBF or (self.kind == POLYNOMIAL and self.coef0 >= 0)
        own = rows.squared_norms()
        self.squared_norms = norms = own + hidden
        is_plain = rows.values is None and (own == np.diff(rows.indptr)).all()
        is_plain = is_plain and not np.any(hidden % 1)
        self.most_indicators = int(norms.max(initial=0)) if is_plain else INT64_MAX

    @property
    def n_rows(self):
        return self.rows.n_rows

    def diagonal(self):
        """Return each row's kernel value with itself."""
        cdef double[::1] values = np.array(self.squared_norms)
        cdef int64_t row
        for row in range(self.rows.n_rows):
            self.apply(&values[row], 1, self.squared_norms[row], &self.squared_norms[row])
        return np.asarray(values)

    def between(self, const int64_t[::1] first not None, const int64_t[::1] second not None):
        """Return the kernel value of each pair of rows."""
        cdef double[::1] values = np.zeros(first.shape[0])
        cdef double[::1] dense = np.zeros(self.table.n_features + 1)
        cdef int64_t k
        check_range([first, second], self.rows.n_rows)
        for k in range(first.shape[0]):
            add_row(&self.table, first[k], 1, &dense[0], 1)
            values[k] = dot_row(&self.table, second[k], &dense[0], 1)
            clear_row(&self.table, first[k], &dense[0])
            self.apply(&values[k], 1, self.squared_norms[first[k]], &self.squared_norms[second[k]])
        return np.asarray(values)

    cdef tabulate(self, int64_t size):
        """Return the kernel for each whole squared distance, or dot product, below `size`."""
        cdef double[::1] steps = np.arange(size, dtype=np.float64)
        cdef double[::1] values = np.zeros(size) if self.kind == RBF else steps
        self.apply(&values[0], size, 0, &steps[0])
        return values

    cdef void apply(
        self, double* products, int64_t count, double own, const double* squared_norms
    ) noexcept nogil:
        """Turn a vector's dot products with others into kernel values, given the squared norms."""
        cdef double gamma = self.gamma, coef0 = self.coef0
        cdef int64_t k
        if self.kind == RBF:
            gaussian(products, count, gamma, own, squared_norms)
        elif self.kind == SIGMOID:
            hyperbolic_tangent(products, count, gamma, coef0)
        else:
            for k in range(count):
                products[k] = gamma * products[k] + coef0
            raise_to(products, count, self.degree)
