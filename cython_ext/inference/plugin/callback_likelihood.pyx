"""A likelihood whose sums are a Python function: the adapter for plug-ins."""

from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.api.likelihood cimport Likelihood, Sums
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.api.rows import check_range


cdef class CallbackLikelihood(Likelihood):
    """`truths` has each true Ψ as indices and values. `find(example, w)` returns log Z and E Ψ."""

    cdef object find, truths

    def __init__(self, find, truths, int64_t size_psi):
        if size_psi < 1:
            raise ValueError("size_psi must be positive")
        self.find, self.truths, self.outputs = find, list(truths), Oracle()
        self.outputs.n_examples, self.outputs.size_psi = len(self.truths), size_psi

    cdef int observe(self, Py_ssize_t example) except -1 nogil:
        with gil:
            indices, values = self.truths[example]
            check_range(indices, self.outputs.size_psi)
            for index, value in zip(indices.tolist(), values.tolist(), strict=True):
                self.outputs.add_part(SINGLE, 0, index, value)
        return 0

    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil:
        with gil:
            weights = np.asarray(<double[:self.outputs.size_psi]><double*>w)
            weights.flags.writeable = False
            log_partition, indices, values = self.find(example, weights)
            totals = np.asarray(<double[:self.outputs.size_psi]>sums.values)
            np.add.at(totals, indices, factor * values)
            return log_partition
