cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport SentenceScores


cdef extern from "inference/tree/splits.h" nogil:
    ctypedef struct AtStart:
        double* parent
        const double* left
        const double* own

    ctypedef struct AtSplit:
        const double* right
        double score

    int lowest_bit(uint64_t bits)
    void add_roles(
        double* out, double first, const double* last, const double* length,
        int64_t lowest, int64_t end,
    )
    void apply_splits(
        const AtStart* starts, const AtSplit* splits, const int32_t* places, int64_t count,
        int64_t split, int64_t end,
    )


# The rows of a symbol's spans from one start, as offsets. The row at 0 is all -inf, for none.
# A bottom's scores lack its label's. A bare symbol has one row, in which its chain is added.
cdef struct Item:
    int64_t bottom
    int64_t top


# A chain whose bottom symbol the current start has. `own` has all that it adds to the bottom.
cdef struct OpenChain:
    const double* below
    double* above
    const double* own


# A bare symbol that the current start has, with its chain's score and its label's column.
cdef struct OpenBare:
    double* row
    double score
    int64_t column


# A top symbol that the current start has: its row, and one block of the rules that it begins.
cdef struct OpenLeft:
    const double* row
    uint64_t rules
    int64_t block


# A narrow rule that the tags at one split allow, with its right child's score and its own, less
# those that depend on the start.
cdef struct OpenNarrow:
    double score
    const int32_t* rule
    int64_t left


# For one word and one block, the wide rules whose right child has a span from the word, and
# those that have been used with their start there, and with their split.
cdef struct Masks:
    uint64_t right
    uint64_t started
    uint64_t split


# A rule's or a real chain's row of scores by last word, which has the last `count` of them.
# A row follows with its scores by length less 1, the plain one included. See also `rule_scores`.
cdef struct Gathered:
    double* last
    int64_t count


# A span from the current start: its labels' scores, and its true chain or -1.
cdef struct Span:
    const double* labels
    int64_t true_chain


# Choices that a node may not make.
cdef struct Bans:
    const Node* nodes
    int64_t count


@cython.final
cdef class Cky:
    cdef Grammar grammar
    cdef const SentenceScores* scores
    cdef int64_t n_sums  # of a rule's score and two children's, in all the sentences so far
    cdef Buffer row_storage, item_storage, split_storage, span_storage
    cdef Buffer chain_storage, bare_storage, left_storage, start_storage, narrow_storage
    cdef double* rows  # of scores, by a span's last word
    cdef int64_t stride, n_used
    cdef Item* items  # (starts, symbols)
    cdef Masks* masks  # (words, blocks)
    cdef AtSplit* at_splits  # (splits, wide rules)
    cdef OpenNarrow* narrow
    cdef int64_t* narrow_ends  # by split, whose rules follow those of the split after it
    cdef Gathered* gathered  # by rule or real chain
    cdef double* next_gathered
    # Of the current start.
    cdef int64_t start, n_chains, n_bare, n_lefts
    cdef double* own_rows
    cdef double* next_own
    cdef AtStart* at_start  # by wide rule
    cdef Span* spans  # by last word
    cdef OpenChain* open_chains
    cdef OpenBare* open_bare
    cdef OpenLeft* open_lefts
    # Of the current split.
    cdef uint64_t[::1] with_left
    cdef int32_t[:, ::1] listed
    cdef const double[::1] no_labels

    cdef inline Item* item(self, int64_t symbol, int64_t start) noexcept nogil:
        return self.items + start * self.grammar.n_symbols + symbol

    cdef inline double top(self, int64_t symbol, int64_t start, int64_t end) noexcept nogil:
        return self.rows[self.item(symbol, start).top + end - 1]

    cdef int parse(self, const SentenceScores* scores, Node* nodes) except -1 nogil
    cdef int fill_chart(self, const SentenceScores* scores) except -1 nogil
    cdef int lay_out(self) except -1 nogil
    cdef int64_t new_row(self) noexcept nogil
    cdef int fill_start(self) except -1 nogil
    cdef void fill_word(self) noexcept nogil
    cdef double* bottom_row(self, int64_t symbol, int64_t end) noexcept nogil
    cdef void open_bottom(self, int64_t bottom, int64_t end) noexcept nogil
    cdef double* top_row(self, int64_t symbol) noexcept nogil
    cdef void open_top(self, int64_t symbol, int64_t row) noexcept nogil
    cdef double* new_own(self) noexcept nogil
    cdef double* own_scores(self, int64_t column, int64_t end) noexcept nogil
    cdef const double* rule_scores(self, int64_t rule, int64_t end) noexcept nogil
    cdef const double* chain_scores(self, int64_t chain, int64_t end) noexcept nogil
    cdef void apply_chains(self, int64_t end) noexcept nogil
    cdef int open_narrow_rules(self) except -1 nogil
    cdef void apply_narrow_rules(self, int64_t split) noexcept nogil
    cdef void apply_wide_rules(self, int64_t split) noexcept nogil
    cdef int64_t first_split(self, int64_t right, int64_t start, int64_t end) noexcept nogil
    cdef int64_t last_split(self, int64_t left, int64_t start, int64_t end) noexcept nogil
    cdef double best_join(self, int64_t place, int64_t start, int64_t end) noexcept nogil
    cdef double try_rule(
        self, const int32_t* rule, Node* node, Bans bans, double best
    ) noexcept nogil
    cdef double best_bottom(self, int64_t symbol, Node* node, Bans bans) noexcept nogil
    cdef double ceiling(self, int64_t chain, int64_t start, int64_t end) noexcept nogil
    cdef double choose(self, Node* best, double least, Bans bans) noexcept nogil
    cdef int complete(self, Node* node) except -1 nogil
