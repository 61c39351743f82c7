from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES, Part, Span
from svmstruct_py.cython_ext.api.rows cimport Table


cdef enum:
    LONG_SPAN = 32


cdef struct Rule:
    bint rescale_slack
    bint squared


# A local mistake. Pieces of one example whose spans are disjoint, even from different
# searches, must add up to a constraint of that example: parts to parts, bound to bound.
cdef struct Piece:
    Span span
    Py_ssize_t parts_end
    double bound


# The constraint  factor * w·parts >= bound - slack,  and by how much w breaks it.
cdef struct Cut:
    Part* parts
    Py_ssize_t n_parts
    Piece* pieces  # in the order of their spans; none if the cut does not come apart
    Py_ssize_t n_pieces
    double factor
    double bound
    double violation


cdef inline double violation_of(Rule rule, double loss, double gain) noexcept nogil:
    """Return the slack that an output needs, given its loss and its score less the truth's."""
    if rule.squared:
        loss = sqrt(loss)
    return loss * (1 + gain) if rule.rescale_slack else loss + gain


cdef class Oracle:
    cdef readonly Py_ssize_t n_examples
    cdef readonly int64_t size_psi
    cdef Rule rule
    cdef Table tables[MAX_TABLES]
    cdef Cut cut
    cdef Buffer storage, piece_storage

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil
    cdef void open_cut(self, double loss, double gain) noexcept nogil
    cdef int add_part(
        self, int32_t table, int64_t row, int64_t column, double coefficient
    ) except -1 nogil
    cdef int close_piece(self, int64_t first, int64_t end, double bound) except -1 nogil
    cdef int shorten(self, double least) except -1 nogil
    cdef int check(self, Py_ssize_t example, const double[::1] w) except -1
    cdef tuple flatten(self)
