from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport MAX_ORDER, Chain, Decoder
from svmstruct_py.cython_ext.api.sparse_weights cimport SparseOracle


cdef enum:
    NODES = 0
    EDGES = 1


cdef class Chains(SparseOracle):
    cdef tuple arguments
    cdef const int64_t[::1] starts
    cdef int64_t n_labels
    cdef int order
    cdef bint has_edges, has_beam
    cdef int64_t transition_base[MAX_ORDER + 1]
    cdef Decoder decoder
    cdef Buffer unary, pairs

    cdef int decode(self, Chain* chain, const double* penalty, int32_t* path) except -1 nogil
    cdef int check_labels(self, labels) except -1
    cdef int score(self, Py_ssize_t example, const double* w, Chain* chain) except -1 nogil
    cdef int penalise(self, Chain* chain, const double* penalty) except -1 nogil
    cdef int add_terms(
        self, int64_t first, const int32_t* labels, int64_t t, int64_t lowest, double sign
    ) except -1 nogil
