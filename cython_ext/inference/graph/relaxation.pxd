cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.graph.field cimport Cell, Field


cdef inline int64_t state_words(int64_t n_labels) noexcept nogil:
    """Return the 8-byte words that a pair keeps: its multipliers, its support and its size."""
    return 2 * n_labels + 2 * n_labels * (sizeof(Cell) // 8) + 1


@cython.final
cdef class Relaxation:
    cdef Buffer storage, own_state
    cdef Field* field
    cdef double* multipliers  # (arcs, labels)
    cdef double* pair_bounds
    cdef double* node_bounds
    cdef double* rests  # (nodes, labels)
    cdef double* saved  # (depths, labels): the scores of the nodes that were split on
    cdef uint8_t* pair_is_due
    cdef uint8_t* node_is_due
    cdef int32_t* rounded
    cdef int32_t* best_labels
    cdef double* stiffness  # in the state
    cdef double travel, disagreement  # of the last sweep, over the arcs: p's change, and q - p
    cdef double penalty, best_score, tolerance
    cdef int64_t work_left

    cdef double tighten(
        self, Field* field, double* state, int32_t n_sweeps, double* score
    ) except? -1 nogil
    cdef int label(self, Field* field, int64_t work) except -1 nogil
    cdef int start(self, Field* field, double* state) except -1 nogil
    cdef double catch_up(self, int32_t n_turns) noexcept nogil
    cdef void branch(self, int32_t depth) noexcept nogil
    cdef void round_off(self) noexcept nogil
    cdef double sweep(self) noexcept nogil
    cdef void update_pair(self, int32_t pair) noexcept nogil
    cdef void update_node(self, int32_t node) noexcept nogil
