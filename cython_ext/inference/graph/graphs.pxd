from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.graph.field cimport Field
from svmstruct_py.cython_ext.inference.graph.min_cut cimport MinCut
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.inference.graph.relaxation cimport Relaxation
from svmstruct_py.cython_ext.inference.graph.topology cimport Topology


cdef class Graphs(Oracle):
    cdef readonly tuple arguments
    cdef Topology topology
    cdef const int32_t[::1] edge_rows
    # By (edge is reversed, first label, second label, term): a column, and a factor for it.
    cdef const int32_t[::1] columns
    cdef const double[::1] factors
    cdef int32_t n_labels, n_terms
    cdef double[::1] by_column
    cdef double* totals  # if not NULL, parts are added up here, and not listed
    cdef Field field
    cdef Buffer scores, pair_scores
    cdef MinCut min_cut
    cdef Relaxation relaxation

    cdef int score(self, int64_t graph, const double* w) except -1 nogil
    cdef double score_edge(
        self, int64_t row, bint is_reversed, const double* w, double* table, bint adds
    ) noexcept nogil
    cdef int label_core(self, int64_t work) except -1 nogil
    cdef int add(self, int32_t table, int64_t row, int64_t column, double factor) except -1 nogil
    cdef int add_pair(
        self, int64_t pair, int32_t first, int32_t second, double factor
    ) except -1 nogil
    cdef int add_labels(self, int64_t graph, const int32_t* labels) except -1 nogil
