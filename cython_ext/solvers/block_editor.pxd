cimport cython
from libc.stdint cimport int64_t

from svmstruct_py.cython_ext.solvers.block cimport Block
from svmstruct_py.cython_ext.solvers.block_builder cimport BlockBuilder, Reference
from svmstruct_py.cython_ext.solvers.slots cimport Slots
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.oracle cimport Cut


@cython.final
cdef class BlockEditor:
    cdef BlockBuilder builder
    cdef Slots slots  # unless None, new blocks get those that there are
    cdef Buffer fingerprints, members, sources, results, sorting

    cdef int update(self, Block** head, Cut* cut) except -1 nogil
    cdef int regroup(self, Block** head, int64_t n_members, int64_t n_sources) except -1 nogil
    cdef int find_slots(self, Block** link, const Reference* members, int64_t count) except -1 nogil
    cdef Block* condense(self, const Reference* members, int64_t count) except NULL nogil
