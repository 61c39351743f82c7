cimport cython
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.partition.pair_graph cimport PairGraph
from svmstruct_py.cython_ext.base.sorting cimport Item


# One entry in a cluster's list of neighbours. `item` is any member of the neighbour.
cdef struct Edge:
    int32_t item
    int32_t next
    double score


# An item. A cluster is known by its earliest one, which holds its fields.
cdef struct Node:
    int32_t head  # of the list of neighbours
    int32_t tail
    int32_t length  # of the list, at the last scan
    int32_t added  # entries since
    int32_t slot  # during a scan: the scanned cluster's edge to this one, or -1
    int32_t next_member  # a ring through the cluster
    int32_t next_true  # a ring through the true cluster
    int32_t shared  # during a scan: how many true clusters meet both
    int64_t visited  # the scan that last went round the true cluster
    int64_t counted  # the round of a true cluster that last added to `shared`


cdef struct Merge:
    int32_t partner
    int32_t shared
    double gain


@cython.final
cdef class Merger:
    cdef PairGraph graph
    cdef Buffer edge_storage, node_storage, parent_storage, heap_storage
    cdef Edge* edges
    cdef Node* nodes
    cdef int32_t* parents
    cdef Item* heap
    cdef int32_t n_items, n_clusters
    cdef int64_t clock
    cdef bint with_muc, deferred
    cdef int64_t wrong_links, all_links  # MUC's 1 - F1 is their ratio

    cdef void load(self, int64_t number, const double* scores) noexcept nogil
    cdef void add_muc(self, const int32_t* truth) noexcept nogil
    cdef double muc_loss(self) noexcept nogil
    cdef void run(self, int32_t* roots) noexcept nogil
    cdef bint merge_all(self) noexcept nogil
    cdef Merge scan(self, int32_t cluster) noexcept nogil
    cdef void gather(self, int32_t cluster) noexcept nogil
    cdef void count_shared(self, int32_t cluster) noexcept nogil
    cdef int32_t join(self, int32_t a, int32_t b) noexcept nogil
