"""The 1-slack learner's loops: summing the examples' constraints, and sparse products."""

cimport cython
from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.buffer cimport Buffer
from svmstruct_py.cython_ext.oracle cimport Oracle
from svmstruct_py.cython_ext.parts cimport Part, add_atom
from svmstruct_py.cython_ext.rows import check_range
from svmstruct_py.cython_ext.sweep cimport Sweep


@cython.final
cdef class JointSweep(Sweep):
    """Collects the parts of violated constraints, each times its example's share."""

    cdef const double[::1] shares
    cdef Buffer parts
    cdef Py_ssize_t n_parts

    def __init__(self, Oracle oracle not None, const double[::1] shares not None):
        if shares.shape[0] != oracle.n_examples:
            raise ValueError("need one share an example")
        self.oracle, self.shares, self.parts = oracle, shares, Buffer()

    cdef int keep(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef Py_ssize_t k, count = self.oracle.cut.n_parts
        cdef double factor = self.shares[example] * self.oracle.cut.factor
        if self.oracle.cut.violation <= 0:
            return 0
        cdef Part* out = <Part*>self.parts.reserve((self.n_parts + count) * sizeof(Part))
        out += self.n_parts
        for k in range(count):
            out[k] = self.oracle.cut.parts[k]
            out[k].coefficient *= factor
        self.n_parts += count
        return 0

    def drain(self, double[::1] total not None):
        """Add the collected parts to `total`, and forget them."""
        cdef Part* part
        self.oracle.check(0, total)
        with nogil:
            for part in (<Part*>self.parts.reserve(0))[:self.n_parts]:
                add_atom(self.oracle.tables, &part.atom, part.coefficient, &total[0])
        self.n_parts = 0


@cython.final
cdef class SparseVector:
    """The non-zero entries of a dense vector."""

    cdef int64_t[::1] indices
    cdef double[::1] values
    cdef Py_ssize_t size

    def __init__(self, dense):
        indices = np.flatnonzero(dense != 0).astype(np.int64, copy=False)
        self.indices, self.values, self.size = indices, dense[indices], len(dense)

    @staticmethod
    def of(indices, values, Py_ssize_t size):
        """The inverse of `entries`."""
        cdef SparseVector vector = SparseVector.__new__(SparseVector)
        vector.indices, vector.values, vector.size = indices, values, size
        check_range(indices, size)
        if len(values) != len(indices):
            raise ValueError("need a value for each index")
        return vector

    def entries(self):
        return np.asarray(self.indices), np.asarray(self.values)

    def dot(self, const double[::1] dense not None):
        cdef double total = 0
        cdef Py_ssize_t k
        self.check(dense.shape[0])
        with nogil:
            for k in range(self.indices.shape[0]):
                total += self.values[k] * dense[self.indices[k]]
        return total

    def add_to(self, double[::1] dense not None, double factor):
        cdef Py_ssize_t k
        self.check(dense.shape[0])
        with nogil:
            for k in range(self.indices.shape[0]):
                dense[self.indices[k]] += factor * self.values[k]

    cdef int check(self, Py_ssize_t size) except -1:
        if size != self.size:
            raise ValueError(f"expected {self.size} entries, not {size}")
        return 0
