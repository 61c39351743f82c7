cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.dependency.hashing cimport Hasher


# The columns of a table of candidates.
cdef struct Candidate:
    int32_t head
    int32_t relation


# A candidate of the open sentence.
cdef struct Arc:
    int32_t head
    int32_t dependent
    int32_t lead  # the first candidate between the same two words
    int32_t place  # in its fan
    int32_t n_inner  # the arcs of its fan that end nearer to the head
    int64_t first_part
    int64_t first_grandparent


# An arc's parts: itself, itself as the outermost and as the innermost on its side, then one
# with each inner arc as its neighbouring sibling, and one with each arc into its head.
cdef enum:
    OUTERMOST = 1
    INNERMOST = 2
    NONE = -1


cdef inline int64_t sibling_part(const Arc* arcs, int64_t inner, int64_t arc) noexcept nogil:
    return arcs[arc].first_part + INNERMOST + (0 if inner == NONE else 1 + arcs[inner].place)


cdef inline int64_t grandparent_part(const Arc* arcs, int64_t upper, int64_t arc) noexcept nogil:
    return arcs[arc].first_grandparent + upper


cdef inline int64_t fan_of(const Arc* arc) noexcept nogil:
    """A fan is the arcs from one head to one side, the shortest first."""
    return 2 * arc.head + (arc.head < arc.dependent)


@cython.final
cdef class Forest:
    cdef readonly object arguments
    cdef readonly int64_t n_sentences, size_psi
    cdef readonly int order
    cdef readonly bint projective
    cdef const int64_t[::1] starts, offsets
    cdef const int32_t[:, ::1] table
    cdef const uint32_t[::1] relations
    cdef Hasher arc_hasher, labelled_arc, outermost, labelled_outermost
    cdef Hasher sibling, labelled_sibling, grandparent, labelled_grandparent
    cdef Buffer storage, part_storage, row_storage

    # Of the open sentence.
    cdef int64_t sentence, first_word, first_arc, n_words, n_arcs, n_parts
    cdef const Candidate* candidates
    cdef Arc* arcs
    cdef int32_t* into  # by word: its first arc
    cdef int32_t* fan_starts
    cdef int32_t* fans
    cdef int32_t* leads  # by part: that of the arcs' leads
    cdef double* scores  # by part

    cdef int open(self, int64_t sentence) except -1 nogil
    cdef int list_leads(self) except -1 nogil
    cdef int64_t* measure(self) except NULL nogil
    cdef int hash_parts(self, int64_t* indptr, int32_t* indices) except -1 nogil
    cdef int64_t innermost_sibling(self, const Arc* arc) noexcept nogil
    cdef int score(self, const int64_t* indptr, const int32_t* ids, const double* w) except -1 nogil
    cdef int64_t list_parts(self, const int32_t* tree, int32_t* parts) noexcept nogil
