cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.solvers.block cimport Block
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.kernels.points cimport Points
from svmstruct_py.cython_ext.api.parts cimport Part, Span
from svmstruct_py.cython_ext.api.rows cimport Table


cdef struct Reference:
    Block* block
    int32_t member


@cython.final
cdef class BlockBuilder:
    cdef const Table* tables
    cdef Points points
    cdef double[::1] column
    cdef Buffer renumbered, used, products

    cdef int bind(self, const Table* tables, Points points) except -1
    cdef Block* from_parts(
        self, Part* parts, Py_ssize_t count, double factor, Span span
    ) except NULL nogil
    cdef Block* from_members(self, const Reference* members, int64_t count) except NULL nogil
    cdef Block* blend(self, const Reference* members, int64_t count, bint fresh) except NULL nogil
    cdef void add_kernel_products(
        self, const Block* block, int32_t entry, int32_t atom, double* products
    ) noexcept nogil
    cdef int fill_gram_row(self, Block* block, int64_t member) except -1 nogil
