"""The 1-slack learner's loops: summing the examples' constraints, and sparse products."""

cimport cython
from libc.stdint cimport int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.api.parts cimport Part, add_atom
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.solvers.sweep cimport Sweep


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
cdef class SparseCut:
    """The non-zero entries of a dense vector."""

    def __init__(self, const double[::1] dense not None):
        cdef Py_ssize_t k, count = 0
        cdef int64_t[::1] places = np.empty(dense.shape[0] + 1, np.int64)
        with nogil:
            for k in range(dense.shape[0]):  # always writes, so that there is no branch
                places[count] = k
                count += dense[k] != 0
        indices = np.array(places[:count])
        self.hold(indices, np.take(dense, indices), dense.shape[0])

    @staticmethod
    def of(indices, values, Py_ssize_t size):
        """The inverse of `entries`."""
        cdef SparseCut vector = SparseCut.__new__(SparseCut)
        check_range(indices, size)
        if len(values) != len(indices):
            raise ValueError("need a value for each index")
        vector.hold(indices, values, size)
        return vector

    def entries(self):
        return self.indices, self.values

    cdef int hold(self, indices, values, Py_ssize_t size) except -1:
        cdef const int64_t[::1] index_view = indices
        cdef const double[::1] value_view = values
        self.indices, self.values, self.size = indices, values, size
        self.view = Entries(&index_view[0], &value_view[0], index_view.shape[0])
        return 0


def multiply_each(list vectors not None, const double[::1] dense not None):
    """Return each sparse vector's product with `dense`."""
    cdef Buffer storage = Buffer()
    cdef Entries* views = views_of(vectors, dense.shape[0], storage)
    cdef double[::1] products = np.empty(len(vectors))
    cdef Py_ssize_t k
    with nogil:
        for k in range(products.shape[0]):
            products[k] = multiply(views[k], &dense[0])
    return np.asarray(products)


def add_each(list vectors not None, const double[::1] factors not None, double[::1] dense not None):
    """Add each sparse vector, times its factor, to `dense`."""
    cdef Buffer storage = Buffer()
    cdef Entries* views = views_of(vectors, dense.shape[0], storage)
    cdef Py_ssize_t k
    if factors.shape[0] != len(vectors):
        raise ValueError("need one factor a vector")
    with nogil:
        for k in range(factors.shape[0]):
            if factors[k]:
                add(views[k], factors[k], &dense[0])


cdef Entries* views_of(list vectors, Py_ssize_t size, Buffer storage) except NULL:
    cdef Entries* views = <Entries*>storage.reserve(len(vectors) * sizeof(Entries))
    cdef SparseCut vector
    cdef Py_ssize_t k
    for k in range(len(vectors)):
        vector = <SparseCut?>vectors[k]
        if vector.size != size:
            raise ValueError(f"expected {vector.size} entries, not {size}")
        views[k] = vector.view
    return views
