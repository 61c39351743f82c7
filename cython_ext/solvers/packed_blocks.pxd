cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from svmstruct_py.cython_ext.solvers.block cimport Block
from svmstruct_py.cython_ext.api.rows cimport Table
from svmstruct_py.cython_ext.base.simd cimport prefetch


# A block's copy, whose atom k is row k of a table of its own. The table's arrays follow it.
cdef struct Record:
    double price
    const int64_t* indptr
    const int32_t* indices
    const double* values


@cython.final
cdef class PackedBlocks:
    cdef Block** originals
    cdef Py_ssize_t n_blocks  # 0 while there is no copy
    cdef const Table* tables
    cdef int64_t[::1] starts, arena  # record k starts at arena[starts[k]]
    cdef double[::1] weights
    cdef readonly object places, w

    cdef int64_t plan(self, Block** blocks, Py_ssize_t count, const Table* tables) except -1
    cdef int fill(self, prices, w, map, n_threads) except -1
    cdef copy_blocks(self, const double[::1] prices, Py_ssize_t first, Py_ssize_t end, size)
    cdef renumber(self, const uint64_t[::1] marks, Py_ssize_t first, Py_ssize_t end)
    cdef void copy_block(self, Py_ssize_t number, double price, uint64_t* marks) noexcept nogil
    cdef void return_alphas(self) noexcept


cdef inline Record* record_at(PackedBlocks packed, Py_ssize_t number) noexcept nogil:
    return <Record*>&packed.arena[packed.starts[number]]


cdef inline void prefetch_record(PackedBlocks packed, Py_ssize_t number) noexcept nogil:
    cdef int64_t at, first = packed.starts[number], last = packed.starts[number + 1] - 1
    for at in range(first, min(last, first + 256), 8):
        prefetch(&packed.arena[at])
    prefetch(&packed.arena[last])


cdef inline Block* block_of(const Record* record) noexcept nogil:
    return <Block*>(record + 1)


cdef inline Table table_of(const Record* record) noexcept nogil:
    return Table(record.indptr, record.indices, record.values, 0, 0, 0, 1)
