"""Greedy correlation clustering (Finley and Joachims 2005).

Items start alone, and the two clusters whose union gains most are merged until none gains.
A cluster lists its neighbours, so time and memory follow the pairs and not the items squared.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.partition.pair_graph cimport PairGraph, root_of
from svmstruct_py.cython_ext.base.sorting cimport Item


cdef enum:
    # A list longer than LONG_LIST is scanned again only once it has grown by one part in GROWTH.
    LONG_LIST = 256
    GROWTH = 8


cdef inline void push(Item* heap, int32_t size, Item new) noexcept nogil:
    while size and heap[(size - 1) // 2].key < new.key:
        heap[size] = heap[(size - 1) // 2]
        size = (size - 1) // 2
    heap[size] = new


cdef inline Item pop(Item* heap, int32_t size) noexcept nogil:
    """Remove the largest of `size` entries."""
    cdef Item top = heap[0], last = heap[size - 1]
    cdef int64_t at = 0, child = 1
    while child < size - 1:
        child += child + 1 < size - 1 and heap[child + 1].key > heap[child].key
        if not heap[child].key > last.key:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = last
    return top


@cython.final
cdef class Merger:
    """One thread's scratch. Call `load`, perhaps `add_muc`, and then `run`."""

    def __cinit__(self, PairGraph graph not None):
        self.graph = graph
        self.edge_storage, self.node_storage = Buffer(), Buffer()
        self.parent_storage, self.heap_storage = Buffer(), Buffer()
        self.edges = <Edge*>self.edge_storage.reserve(2 * graph.most_pairs * sizeof(Edge))
        self.nodes = <Node*>self.node_storage.reserve(graph.most_items * sizeof(Node))
        self.parents = <int32_t*>self.parent_storage.reserve(graph.most_items * sizeof(int32_t))
        self.heap = <Item*>self.heap_storage.reserve(graph.most_items * sizeof(Item))

    cdef void load(self, int64_t number, const double* scores) noexcept nogil:
        """Take one set. Its items and its pairs' `scores` count from 0."""
        cdef int64_t first = self.graph.sets[number], k
        cdef const int64_t* starts = &self.graph.starts[first]
        cdef Node* nodes = self.nodes
        cdef int32_t item, other, at = 0
        self.n_items, self.with_muc = <int32_t>(self.graph.sets[number + 1] - first), False
        self.n_clusters = self.n_items
        # Each item's edges start out adjacent. `shared` counts them first.
        for item in range(self.n_items):
            self.parents[item] = item
            nodes[item] = Node(-1, -1, 0, 0, -1, item, item, 0, 0, 0)
            for k in range(starts[item], starts[item + 1]):
                nodes[self.graph.partners[k] - first].shared += 1
        for item in range(self.n_items):
            nodes[item].shared += <int32_t>(starts[item + 1] - starts[item])
            if nodes[item].shared:
                nodes[item].head, nodes[item].tail = at, at - 1
            at, nodes[item].shared = at + nodes[item].shared, 0
        for item in range(self.n_items):
            for k in range(starts[item], starts[item + 1]):
                other = <int32_t>(self.graph.partners[k] - first)
                nodes[item].tail += 1
                nodes[other].tail += 1
                at = nodes[item].tail
                self.edges[at] = Edge(other, at + 1, scores[k - starts[0]])
                at = nodes[other].tail
                self.edges[at] = Edge(item, at + 1, scores[k - starts[0]])
        for item in range(self.n_items):
            if nodes[item].head >= 0:
                self.edges[nodes[item].tail].next = -1

    cdef void add_muc(self, const int32_t* truth) noexcept nogil:
        """Add the MUC loss to the gains. `truth` names each item's cluster by one of its items."""
        cdef Node* nodes = self.nodes
        cdef int32_t item
        self.with_muc, self.all_links = True, 0
        for item in range(self.n_items):
            if truth[item] != item:
                nodes[item].next_true = nodes[truth[item]].next_true
                nodes[truth[item]].next_true = item
                self.all_links += 1
        self.wrong_links = self.all_links

    cdef double muc_loss(self) noexcept nogil:
        return <double>self.wrong_links / self.all_links if self.all_links else 0

    cdef void run(self, int32_t* roots) noexcept nogil:
        """Write the earliest item of each item's cluster."""
        cdef int32_t item
        # A deferred scan may hide a gain, and under MUC every merge changes all gains a little.
        while self.merge_all() and (self.deferred or self.with_muc):
            pass
        for item in range(self.n_items):
            roots[item] = root_of(self.parents, item)

    cdef bint merge_all(self) noexcept nogil:
        """Say whether anything merged.

        The heap has each cluster's best gain at its last scan. A gain changes only when one
        of its two clusters merges, and the union is scanned at once. So the top of the heap
        bounds all gains, and a fresh gain that reaches it is the best.

        Among sparse pairs, that would be quadratic for a huge cluster that takes in small ones.
        Its scan is deferred: the merges then come in a slightly different order, and still gain.
        """
        cdef int32_t cluster, length, size = 0
        cdef bint merged = False
        cdef Merge best
        cdef Node* node
        self.deferred = False
        for cluster in range(self.n_items):
            if self.parents[cluster] == cluster:
                best = self.scan(cluster)
                if best.partner >= 0:
                    push(self.heap, size, Item(best.gain, cluster))
                    size += 1
        while size:
            cluster = <int32_t>pop(self.heap, size).row
            size -= 1
            if self.parents[cluster] != cluster:
                continue
            best = self.scan(cluster)
            while best.partner >= 0 and not (size and best.gain < self.heap[0].key):
                self.wrong_links += 1 - 2 * best.shared
                self.all_links += 1
                cluster, merged = self.join(cluster, best.partner), True
                node = self.nodes + cluster
                length = min(node.length, self.n_clusters)
                if length > LONG_LIST and node.added < length // GROWTH:
                    self.deferred, best.partner = True, -1
                else:
                    best = self.scan(cluster)
            if best.partner >= 0:
                push(self.heap, size, Item(best.gain, cluster))
                size += 1
        return merged

    cdef Merge scan(self, int32_t cluster) noexcept nogil:
        """Return the cluster's best merge. The partner is -1 if none gains."""
        cdef Merge best = Merge(-1, 0, 0)
        cdef Edge* edge
        cdef Node* other
        cdef double gain, loss = 0
        self.gather(cluster)
        if self.with_muc:
            self.count_shared(cluster)
            loss = self.muc_loss()
        cdef int32_t at = self.nodes[cluster].head
        while at >= 0:
            edge = self.edges + at
            other, gain = self.nodes + edge.item, edge.score
            if self.with_muc:
                # A merge adds one link, and mends one in each true cluster that both meet.
                gain += (self.wrong_links + 1.0 - 2 * other.shared) / (self.all_links + 1) - loss
            if gain > best.gain:
                best = Merge(edge.item, other.shared, gain)
            other.slot, other.shared, at = -1, 0, edge.next
        return best

    cdef void gather(self, int32_t cluster) noexcept nogil:
        """Leave the cluster one edge to each neighbour, and set the neighbours' slots."""
        cdef Node* nodes = self.nodes
        cdef Edge* edges = self.edges
        cdef int32_t* link = &nodes[cluster].head
        cdef int32_t at = link[0], other
        nodes[cluster].tail, nodes[cluster].length, nodes[cluster].added = -1, 0, 0
        while at >= 0:
            other = root_of(self.parents, edges[at].item)
            if nodes[other].slot >= 0:
                edges[nodes[other].slot].score += edges[at].score
            elif other != cluster:
                edges[at].item = other
                link[0] = nodes[other].slot = nodes[cluster].tail = at
                link = &edges[at].next
                nodes[cluster].length += 1
            at = edges[at].next
        link[0] = -1

    cdef void count_shared(self, int32_t cluster) noexcept nogil:
        """Go once round each true cluster that this one meets, and count it for each neighbour."""
        cdef Node* nodes = self.nodes
        cdef Node* other
        cdef int32_t member = cluster, item
        self.clock += 1
        cdef int64_t now = self.clock
        while True:
            self.clock += 1
            item = member
            while nodes[item].visited != now:
                other = nodes + root_of(self.parents, item)
                other.shared += other.slot >= 0 and other.counted != self.clock
                other.counted, nodes[item].visited = self.clock, now
                item = nodes[item].next_true
            member = nodes[member].next_member
            if member == cluster:
                return

    cdef int32_t join(self, int32_t a, int32_t b) noexcept nogil:
        """Merge two neighbours, whose lists are therefore not empty. Return the union."""
        cdef Node* kept = self.nodes + min(a, b)
        cdef Node* gone = self.nodes + max(a, b)
        self.parents[max(a, b)] = min(a, b)
        self.n_clusters -= 1
        self.edges[kept.tail].next, kept.tail = gone.head, gone.tail
        kept.added += gone.added + min(kept.length, gone.length)
        kept.length = max(kept.length, gone.length)
        kept.next_member, gone.next_member = gone.next_member, kept.next_member
        return min(a, b)


def merge_greedily(PairGraph graph not None, const double[::1] scores not None):
    """Return the earliest item of each item's cluster, for a graph of one set."""
    if graph.n_sets != 1 or scores.shape[0] != graph.n_pairs:
        raise ValueError("need one set, and one score a pair")
    cdef Merger merger = Merger(graph)
    cdef int32_t[::1] roots = np.empty(graph.n_items, np.int32)
    with nogil:
        merger.load(0, &scores[0])
        merger.run(&roots[0])
    return np.asarray(roots)
