"""The search over antecedent trees (Yu and Joachims 2009; Fernandes et al. 2012).

Each item links to an earlier one, or to none at a score of 0. Ψ is the sum of the links'
rows, and the loss counts wrong links. Items choose apart, so each is a piece.
"""

from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.inference.partition.pair_graph cimport PairGraph
from svmstruct_py.cython_ext.api.rows cimport FeatureRows, dot_row


cdef class AntecedentOracle(Oracle):
    """`truth` is each item's cluster, and `links` the true pair that it is held to, or -1.

    An item's other true pairs do not compete. Leaving them out keeps the slack an upper bound
    on the one in which the best true link is free to change, and makes the bound tighter.
    """

    cdef tuple arguments
    cdef PairGraph graph
    cdef const int32_t[::1] truth
    cdef const int64_t[::1] links

    def __init__(self, FeatureRows rows not None, PairGraph graph not None, truth, links):
        self.arguments = (rows, graph, truth, links)
        self.graph, self.truth, self.links = graph, truth, links
        if rows.n_rows != graph.n_pairs or len(truth) != graph.n_items or not rows.n_features:
            raise ValueError("need one row a pair, one cluster an item, and a feature")
        starts = graph.arrays()[1]
        is_own = (starts[:graph.n_items] <= links) & (links < starts[1:])
        if len(links) != graph.n_items or not (is_own | (links == -1)).all():
            raise ValueError("a link must be one of its item's pairs, or -1")
        self.n_examples, self.size_psi = graph.n_sets, rows.n_features
        self.tables[0] = rows.place(0, 1)

    def fork(self):
        return AntecedentOracle(*self.arguments)

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t first = self.graph.sets[example], item, k, link, found
        cdef double held, gain, best
        self.open_cut(0, 0)
        for item in range(first, self.graph.sets[example + 1]):
            link = found = self.links[item]
            held, best = dot_row(&self.tables[0], link, w, 1) if link >= 0 else 0, -1
            if -held > best and link >= 0:
                found, best = -1, -held
            for k in range(self.graph.starts[item + 1] - 1, self.graph.starts[item] - 1, -1):
                if self.truth[self.graph.partners[k]] != self.truth[item]:
                    gain = dot_row(&self.tables[0], k, w, 1) - held
                    if gain > best:
                        found, best = k, gain
            if found == link:
                continue
            if link >= 0:
                self.add_part(0, link, 0, 1)
            if found >= 0:
                self.add_part(0, found, 0, -1)
            self.close_piece(item - first, item - first + 1, 1)
            self.cut.bound += 1
            self.cut.violation += 1 + best
        return 0
