cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport SentenceScores


# The expected use of each entry of SentenceScores, added to arrays of the same shapes.
cdef struct SentenceCounts:
    double* tags
    double* rules
    double* first_word
    double* last_word
    double* split_word
    double* length
    double* span_labels
    double* split_labels
    double* chains  # by span and chain; may be NULL


# One way to make a symbol at a span: by a binary rule, or by a chain.
cdef struct Way:
    int32_t start
    int32_t split
    int32_t rule


@cython.final
cdef class InsideOutside:
    cdef Grammar grammar
    cdef const SentenceScores* scores
    cdef int64_t n, n_ways
    # (symbols, lengths from 1, starts): log inside scores, and the tops' probabilities.
    cdef double* tops
    cdef double* bottoms
    cdef double* top_masses
    cdef double* bottom_masses  # (symbols, starts), for the current length
    cdef double* largest  # by start, and then the totals
    cdef double* shares  # by way
    cdef Way* ways
    cdef int32_t[::1] shortest, longest  # by symbol: the lengths at which it is a top
    cdef uint8_t* is_bottom  # (symbols, lengths from 1)
    cdef Buffer storage, flag_storage, share_storage, way_storage

    cdef double inside(self, const SentenceScores* scores) except? -1 nogil
    cdef int outside(self, const SentenceCounts* counts) except -1 nogil
    cdef int64_t row(self, int64_t symbol, int64_t length) noexcept nogil
    cdef int make_room(self, int64_t count) except -1 nogil
    cdef int list_rules(self, int64_t symbol, int64_t length, const double* masses) except -1 nogil
    cdef int list_chains(self, int64_t symbol, int64_t length, const double* masses) except -1 nogil
    cdef void weigh(self, int64_t length) noexcept nogil
    cdef void add_up(self, int64_t length, double* out) noexcept nogil
    cdef void share_out(self, int64_t length, const double* masses) noexcept nogil
    cdef void count_placed(
        self, const SentenceCounts* counts, int64_t column, int64_t start, int64_t end, double mass
    ) noexcept nogil
    cdef void count_chains(self, const SentenceCounts* counts, int64_t length) noexcept nogil
    cdef void count_rules(
        self, const SentenceCounts* counts, int64_t symbol, int64_t length
    ) noexcept nogil
