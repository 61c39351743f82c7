cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport SentenceScores


# The rows of a symbol's spans from one start. Row 0 stands for none, and is all -inf.
cdef struct Item:
    int32_t bottom
    int32_t top


# A chain whose bottom symbol the current start has, with its two rows.
cdef struct OpenChain:
    const double* below
    double* above
    double score
    int64_t number


# A top symbol that the current start has: its row, and one block of the rules that it begins.
cdef struct OpenLeft:
    const double* row
    uint64_t rules
    int64_t block


@cython.final
cdef class Cky:
    cdef Grammar grammar
    cdef const SentenceScores* scores
    cdef int64_t n_sums  # of a rule's score and two children's, in all the sentences so far
    cdef Buffer storage, item_storage, chain_storage, left_storage, split_storage
    cdef double* rows  # each has `stride` scores, by a span's last word
    cdef int64_t stride, n_rows
    cdef Item* items  # (starts, symbols)
    cdef uint64_t* rights  # (starts, blocks): the rules whose right child has a span from there
    cdef double* by_word  # three rows for each rule: see `word_scores`
    cdef uint8_t[::1] has_words
    cdef int32_t[::1] open_bottoms
    cdef OpenChain* open_chains
    cdef OpenLeft* open_lefts
    cdef OpenLeft* chosen
    cdef int64_t n_bottoms, n_chains, n_lefts

    cdef inline Item* item(self, int64_t symbol, int64_t start) noexcept nogil:
        return self.items + start * self.grammar.n_symbols + symbol

    cdef inline double* row(self, int64_t number) noexcept nogil:
        return self.rows + number * self.stride

    cdef inline double bottom(self, int64_t symbol, int64_t start, int64_t end) noexcept nogil:
        return self.row(self.item(symbol, start).bottom)[end - 1]

    cdef inline double top(self, int64_t symbol, int64_t start, int64_t end) noexcept nogil:
        return self.row(self.item(symbol, start).top)[end - 1]

    cdef int parse(self, const SentenceScores* scores, Node* nodes) except -1 nogil
    cdef int lay_out(self) except -1 nogil
    cdef int32_t new_row(self, int64_t start) noexcept nogil
    cdef void fill_start(self, int64_t start) noexcept nogil
    cdef void open_bottom(self, int32_t bottom, int64_t start) noexcept nogil
    cdef void open_top(self, int64_t symbol, int64_t start) noexcept nogil
    cdef void apply_chains(self, int64_t start, int64_t end) noexcept nogil
    cdef void choose_rules(self, int64_t split) noexcept nogil
    cdef void apply_rules(self, int64_t start, int64_t split) noexcept nogil
    cdef const double* word_scores(self, int64_t rule) noexcept nogil
    cdef double chained(
        self, double below, int64_t chain, int64_t start, int64_t end
    ) noexcept nogil
    cdef int64_t first_split(self, int64_t right, int64_t start, int64_t end) noexcept nogil
    cdef int64_t last_split(self, int64_t left, int64_t start, int64_t end) noexcept nogil
    cdef double best_bottom(self, int64_t symbol, Node* node) noexcept nogil
    cdef bint trace(self, Node* nodes) noexcept nogil
