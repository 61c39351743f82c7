cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer


# The first columns of a table of words.
cdef enum:
    TAG_NUMBER  # below N_TAGS
    KIND  # 1 for a verb, 2 for punctuation, 3 for a conjunction, and otherwise 0
    AGREEING  # a byte for each of four features, which is 0 if the word lacks it
    FEATURES  # the first of N_FEATURES, which end at a 0

cdef enum:
    N_TAGS = 64
    N_FEATURES = 8

# What a template can see of a part, beside its words. `VALUES` has their names.
cdef enum:
    SIDE
    DISTANCE
    VERBS
    PUNCTUATION
    CONJUNCTIONS
    LIKE_HEAD
    LIKE_DEPENDENT
    AGREEMENT
    PLACE
    RELATION
    OTHER_RELATION
    N_VALUES


# The words between two others. The counts stop at 3.
cdef struct Between:
    uint64_t tags
    uint8_t of_kind[4]
    uint8_t of_tag[N_TAGS]


cdef struct Context:
    uint32_t values[N_VALUES]
    uint64_t tags_between


@cython.final
cdef class Hasher:
    cdef readonly object templates, words, starts
    cdef readonly int64_t bits, n_sentences, most
    cdef const uint32_t[:, ::1] table, terms, factors
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] used
    cdef int64_t width, n_words, n_columns
    cdef int64_t ends[4]
    cdef const uint32_t* first_word
    cdef Buffer storage

    cdef int open(self, int64_t sentence, bint will_emit) except -1 nogil
    cdef void extend(self, Between* between, int64_t word) noexcept nogil
    cdef void summarise(
        self, const Between* between, int64_t head, int64_t dependent, Context* context
    ) noexcept nogil
    cdef void describe(self, int64_t head, int64_t dependent, Context* context) noexcept nogil
    cdef int64_t count(self, int64_t head, int64_t dependent, uint64_t tags) noexcept nogil
    cdef int64_t emit(
        self, int64_t head, int64_t dependent, int64_t other, const Context* context, int32_t* out
    ) noexcept nogil
