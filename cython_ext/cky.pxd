cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from svmstruct_py.cython_ext.buffer cimport Buffer
from svmstruct_py.cython_ext.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.sentence_scores cimport SentenceScores


@cython.final
cdef class Cky:
    cdef Grammar grammar
    cdef const SentenceScores* scores
    cdef int64_t stride
    cdef Buffer storage
    cdef double* tops  # (symbols, lengths from 0, starts)
    cdef double* bottoms  # (symbols, starts), for the current length
    cdef double* by_word  # (rules, 3, words): the scores at a split, a first and a last word
    cdef double* zeros
    cdef int32_t[::1] shortest, longest  # by symbol: the lengths at which it is a top
    cdef int32_t[::1] usable  # the rules that need no tag which the sentence lacks
    cdef int64_t n_usable
    cdef uint8_t[::1] is_bottom, has_words

    cdef int parse(self, const SentenceScores* scores, Node* nodes) except -1 nogil
    cdef int lay_out(self) except -1 nogil
    cdef void list_rules(self) noexcept nogil
    cdef double* open_bottom(self, int64_t symbol, int64_t length) noexcept nogil
    cdef const double* word_scores(self, int64_t rule) noexcept nogil
    cdef void apply_rules(self, int64_t length) noexcept nogil
    cdef void apply_chains(self, int64_t length) noexcept nogil
    cdef double top(self, int64_t symbol, int64_t start, int64_t end) noexcept nogil
    cdef double bonus(self, int64_t chain, int64_t start, int64_t end) noexcept nogil
    cdef double best_bottom(self, int64_t symbol, Node* node) noexcept nogil
    cdef bint trace(self, Node* nodes) noexcept nogil
