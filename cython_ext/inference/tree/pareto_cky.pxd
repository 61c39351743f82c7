cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport SentenceScores


# A derivation of one symbol over one span. A top has a chain, and its bottom as `left`.
cdef struct Entry:
    double score
    int32_t wrong
    int32_t missed  # of the true brackets within the span
    int32_t choice  # the chain, the rule, or the place among the word's candidates
    int32_t split
    int32_t left
    int32_t right


cdef struct Cell:
    int32_t first
    int32_t end


@cython.final
cdef class ParetoCky:
    cdef Grammar grammar
    cdef const SentenceScores* scores
    cdef bint merged
    cdef int32_t most_errors
    cdef Buffer entry_storage, cell_storage, grid_storage, count_storage, rule_storage
    cdef Entry* entries
    cdef int64_t n_entries, n_final, grid_width, grid_size
    cdef Cell* tops  # (spans, symbols)
    cdef Cell* bottoms  # by symbol, for the current span
    cdef int32_t* grid  # by (wrong, missed): the entry of the open cell, or 0
    cdef int32_t* within  # by span: its true brackets, its own included

    cdef int parse(self, const SentenceScores* scores, Cell* root) except -1 nogil
    cdef int lay_out(self) except -1 nogil
    cdef int offer(self, Entry entry) except -1 nogil
    cdef Cell close(self) noexcept nogil
    cdef int fill_bottom(self, int64_t symbol, int64_t start, int64_t end) except -1 nogil
    cdef int fill_top(self, int64_t symbol, int64_t start, int64_t end) except -1 nogil
    cdef void trace(self, int32_t entry, Node* nodes) noexcept nogil
