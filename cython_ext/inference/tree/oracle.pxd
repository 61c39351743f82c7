from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Node
from svmstruct_py.cython_ext.inference.tree.pareto_cky cimport ParetoCky
from svmstruct_py.cython_ext.inference.tree.parses cimport Parses


cdef class ParseOracle(Parses):
    cdef tuple training_arguments
    cdef const int32_t[:, ::1] truth
    cdef bint f1, additive
    cdef ParetoCky pareto
    cdef Buffer span_storage, truth_storage
    cdef const Node* found
    cdef const Node** true_nodes  # by place

    cdef const Node* score_truth(self, int64_t example, const double* w) except NULL nogil
    cdef double total(self, const Node* nodes) except? -1 nogil
    cdef int search_augmented(self, Node* nodes, int64_t n_true, double true_score) except -1 nogil
    cdef int search_frontier(self, Node* nodes, int64_t n_true, double true_score) except -1 nogil
    cdef int add_difference(self, int64_t example, const Node* node) except -1 nogil
