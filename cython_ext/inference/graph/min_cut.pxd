cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.graph.field cimport Field


cdef struct Arc:
    int32_t head
    int32_t sister
    double room


cdef struct Node:
    double excess  # the room from the source, or below 0 that to the sink
    int64_t stamp  # the augmentation at which `depth` was last known to be right
    int32_t first  # of its arcs, which end where the next node's start
    int32_t parent  # an arc
    int32_t depth
    uint8_t in_sink_tree
    uint8_t is_active


cdef struct Queue:
    int32_t* items
    int32_t capacity
    int32_t first
    int32_t size


@cython.final
cdef class MinCut:
    cdef Buffer storage
    cdef Node* nodes
    cdef Arc* arcs
    cdef Queue active, orphans
    cdef int64_t clock

    cdef int solve(self, Field* field, double* flows) except -1 nogil
    cdef void maximise_flow(self, int32_t n_nodes) noexcept nogil
    cdef int32_t grow(self, int32_t number) noexcept nogil
    cdef void augment(self, int32_t bridge) noexcept nogil
    cdef void adopt(self, int32_t number) noexcept nogil
    cdef int32_t depth_of(self, int32_t number) noexcept nogil
