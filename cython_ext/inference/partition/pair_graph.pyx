"""Sets of items, and the pairs within them that have a score."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.api.rows import check_offsets


@cython.final
cdef class PairGraph:
    """Set s has the items sets[s] to sets[s + 1].

    Item j has the pairs starts[j] to starts[j + 1]. Pair k joins it to the item partners[k],
    which is earlier and in the same set. An item's partners ascend.
    """

    def __init__(
        self,
        const int64_t[::1] sets not None,
        const int64_t[::1] starts not None,
        const int32_t[::1] partners not None,
    ):
        check_offsets(starts, partners.shape[0])
        check_offsets(sets, starts.shape[0] - 1)
        self.sets, self.starts, self.partners = sets, starts, partners
        self.n_sets, self.n_items = sets.shape[0] - 1, starts.shape[0] - 1
        self.n_pairs = partners.shape[0]
        self.most_items = np.diff(sets).max(initial=0)
        self.most_pairs = np.diff(np.asarray(starts)[sets]).max(initial=0)
        if max(self.n_items, 2 * self.most_pairs) >= INT32_MAX:
            raise ValueError("more than 2^31 items, or 2^30 pairs in a set")
        cdef int64_t s, item, k, least
        for s in range(self.n_sets):
            for item in range(sets[s], sets[s + 1]):
                least = sets[s]
                for k in range(starts[item], starts[item + 1]):
                    if not least <= partners[k] < item:
                        raise ValueError("partners must be earlier items of the set, ascending")
                    least = partners[k] + 1

    def arrays(self):
        """Return the arguments of the constructor."""
        return np.asarray(self.sets), np.asarray(self.starts), np.asarray(self.partners)

    def ends(self):
        """Return each pair's earlier item and its later one."""
        items = np.arange(self.n_items, dtype=np.int32)
        return np.asarray(self.partners), np.repeat(items, np.diff(self.starts))

    def best_links(self, const double[::1] scores not None, const int32_t[::1] truth=None):
        """Return each item's pair of highest score, or -1 if none is above 0.

        With `truth`, each item's cluster, choose among the pairs within clusters whatever
        their scores. Ties take the nearest partner.
        """
        cdef bint free = truth is None
        if scores.shape[0] != self.n_pairs or not (free or truth.shape[0] == self.n_items):
            raise ValueError("need one score a pair, and one cluster an item")
        cdef int64_t[::1] links = np.full(self.n_items, -1, np.int64)
        cdef int64_t item, k
        cdef double best
        with nogil:
            for item in range(self.n_items):
                best = 0 if free else -INFINITY
                for k in range(self.starts[item + 1] - 1, self.starts[item] - 1, -1):
                    if scores[k] > best and (free or truth[self.partners[k]] == truth[item]):
                        links[item], best = k, scores[k]
        return np.asarray(links)

    def closure(self, linked):
        """Return the first item of each item's group, where the `linked` pairs connect a group."""
        cdef const unsigned char[::1] chosen = np.ascontiguousarray(linked, bool).view(np.uint8)
        if chosen.shape[0] != self.n_pairs:
            raise ValueError("need one flag a pair")
        cdef int32_t[::1] parents = np.arange(self.n_items, dtype=np.int32)
        cdef int32_t item, a, b
        cdef int64_t k
        with nogil:
            for item in range(self.n_items):
                for k in range(self.starts[item], self.starts[item + 1]):
                    if chosen[k]:
                        a, b = root_of(&parents[0], item), root_of(&parents[0], self.partners[k])
                        parents[max(a, b)] = min(a, b)
            for item in range(self.n_items):
                parents[item] = parents[parents[item]]
        return np.asarray(parents)
