"""An oracle whose search is a Python function: the adapter for plug-ins."""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle, Rule
from svmstruct_py.cython_ext.api.parts cimport SINGLE


cdef class CallbackOracle(Oracle):
    """`find(example, w)` returns the loss, and Ψ(x, truth) - Ψ(x, found) as indices and values."""

    cdef object find

    def __init__(self, find, Py_ssize_t n_examples, int64_t size_psi, rule):
        if size_psi < 1:
            raise ValueError("size_psi must be positive")
        self.find = find
        self.n_examples = n_examples
        self.size_psi = size_psi
        self.rule = Rule(rule.rescale_slack, rule.squared)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        with gil:
            return self.call(example, w)

    cdef int call(self, Py_ssize_t example, const double* w) except -1:
        cdef const int64_t[::1] indices
        cdef const double[::1] values
        cdef double loss, gain = 0
        cdef Py_ssize_t k
        weights = np.asarray(<double[:self.size_psi]><double*>w)
        weights.flags.writeable = False
        loss, indices, values = self.find(example, weights)
        if indices.shape[0] != values.shape[0]:
            raise ValueError("indices and values differ in length")
        for k in range(indices.shape[0]):
            if not 0 <= indices[k] < self.size_psi:
                raise ValueError(f"index {indices[k]} lies outside w")
            gain -= values[k] * w[indices[k]]
        self.open_cut(loss, gain)
        for k in range(indices.shape[0]):
            self.add_part(SINGLE, 0, indices[k], values[k])
        return 0
