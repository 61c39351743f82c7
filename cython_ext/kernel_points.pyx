"""Rows under a kernel:  (γ x·z + r)^d,  exp(-γ ‖x - z‖²)  or  tanh(γ x·z + r)."""

cimport cython
from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.rows cimport FeatureRows

cdef extern from "exponential.h" nogil:
    void exp_in_place(double* values, int64_t count)

cdef enum:
    RUN = 256  # values that stay in the first cache from one step to the next

KINDS = {"polynomial": POLYNOMIAL, "rbf": RBF, "sigmoid": SIGMOID}


@cython.final
cdef class Points:
    """`definite` says that the kernel is an inner product, whatever the rows."""

    def __init__(self, FeatureRows rows not None, kernel):
        if kernel.degree < 1:
            raise ValueError("the degree must be at least 1")
        self.rows, self.table = rows, rows.place(0, 1)
        self.kind, self.degree = KINDS[kernel.name], kernel.degree
        self.gamma, self.coef0 = kernel.gamma, kernel.coef0
        self.definite = self.kind == RBF or (self.kind == POLYNOMIAL and self.coef0 >= 0)
        self.squared_norms = rows.squared_norms()

    def diagonal(self):
        """Return each row's kernel value with itself."""
        cdef double[::1] values = np.array(self.squared_norms)
        cdef int64_t row
        for row in range(self.rows.n_rows):
            self.apply(&values[row], 1, row, &self.squared_norms[row])
        return np.asarray(values)

    cdef void apply(
        self, double* products, int64_t count, int64_t row, const double* squared_norms
    ) noexcept nogil:
        """Turn a row's dot products with some vectors, of these norms, into kernel values."""
        cdef double gamma = self.gamma, coef0 = self.coef0, own = self.squared_norms[row]
        cdef double base[RUN]
        cdef int64_t k, size, _power
        while count > 0:
            size = min(count, RUN)
            if self.kind == RBF:
                for k in range(size):
                    products[k] = gamma * (2 * products[k] - (squared_norms[k] + own))
                for k in range(size):
                    products[k] = 0 if products[k] > 0 else products[k]
                exp_in_place(products, size)
            elif self.kind == SIGMOID:
                for k in range(size):
                    products[k] = 2 * (gamma * products[k] + coef0)
                exp_in_place(products, size)
                for k in range(size):
                    products[k] = (products[k] - 1) / (products[k] + 1)
            else:
                for k in range(size):
                    products[k] = base[k] = gamma * products[k] + coef0
                for _power in range(1, self.degree):
                    for k in range(size):
                        products[k] *= base[k]
            products, squared_norms, count = products + size, squared_norms + size, count - size
