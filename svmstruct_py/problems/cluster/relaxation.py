"""The LP relaxation of correlation clustering (Finley and Joachims 2005).

Maximise Σ score * x over x in [0, 1], where x(a, b) + x(b, c) - x(a, c) <= 1 for all triples.
Few of those are ever tight, so they are added as they are found broken.
"""

import numpy as np

from svmstruct_py.core.errors import Error
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.partition.merging import merge_greedily
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.records import grouped
from svmstruct_py.problems.cluster.graphs import together

# A triple broken by less is met, and an x this near to 0 or 1 is that.
TOLERANCE = 1e-6
TRIPLES_A_PAIR = 8


class Relaxation:
    """One set's LP. It starts from the triples that bound its last solution."""

    def __init__(self, graph: PairGraph) -> None:
        self.graph = graph
        self.triples: Indices = np.empty((0, 3), np.int64)

    def solve(self, scores: Floats) -> Floats:
        """Return x for each pair.

        No optimum needs x > 0 between the groups that positive scores connect, so each
        group is an LP of its own. Within one, a pair that the graph lacks has the score 0.
        """
        if not np.isfinite(scores).all():
            raise OverflowError
        groups, (earlier, later) = self.graph.closure(scores > 0), self.graph.ends()
        x: Floats = (groups[earlier] == groups[later]).astype(np.float64)
        inside = np.flatnonzero(x)
        order, starts = grouped(groups[later[inside]].astype(np.int64))
        binding = [self.triples[:0]]
        for pairs in np.split(inside[order], starts[1:-1]):
            if not (scores[pairs] < 0).any():
                continue
            items = np.union1d(earlier[pairs], later[pairs]).astype(np.int64)
            a, b = np.searchsorted(items, [earlier[pairs], later[pairs]])
            table = np.zeros((len(items), len(items)))
            table[a, b] = scores[pairs] / np.abs(scores[pairs]).max()
            known = self.triples[np.isin(self.triples, items).all(axis=1)]
            solution, triples = _solve_group(table, np.searchsorted(items, known))
            x[pairs] = solution[a, b]
            binding.append(items[triples])
        self.triples = np.concatenate(binding)
        return x


def rounded(graph: PairGraph, scores: Floats, x: Floats) -> Codes:
    """Merge the clusters whose mean x is above ½, which returns an integral x as it is.

    A fractional x promises nothing, so merging by the scores gets its chance too.
    """
    candidates = [merge_greedily(graph, x - 0.5), merge_greedily(graph, scores)]
    return max(candidates, key=lambda clusters: scores[together(graph, clusters)].sum())


def _solve_group(scores: Floats, triples: Indices) -> tuple[Floats, Indices]:
    """`scores` is upper triangular. Return a symmetric x, and the triples that bind it."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array

    n = len(scores)
    upper = np.triu_indices(n, 1)
    variable = np.zeros((n, n), np.int64)
    variable[upper] = np.arange(len(upper[0]))
    variable += variable.T
    values, binding = (scores[upper] > 0).astype(np.float64), triples[:0]
    while True:
        if len(triples):
            # Only the pairs in some triple are variables. The others stay at their best bound.
            sides = variable[triples, np.roll(triples, -1, axis=1)].ravel()
            used, columns = np.unique(sides, return_inverse=True)
            entries = np.tile([1.0, 1.0, -1.0], len(triples))
            matrix = csr_array((entries, columns, np.arange(0, len(sides) + 1, 3)))
            result = linprog(
                -scores[upper][used],
                matrix,
                np.ones(len(triples)),
                bounds=(0, 1),
                method="highs-ds",
                options={"presolve": False},
            )
            if not result.success:
                raise Error(
                    Message("the LP solver failed: {}\nGive {search:greedy}.", result.message)
                )
            nearest = result.x.round()
            values[used] = np.where(abs(result.x - nearest) < TOLERANCE / 10, nearest, result.x)
            binding = triples[result.slack < TOLERANCE]
        x = values[variable]
        np.fill_diagonal(x, 0)
        if not len(broken := _broken(x)):
            return x, binding
        triples = np.concatenate([triples, broken])


def _broken(x: Floats) -> Indices:
    """Return (a, b, c) for each pair (a, c) that is too low, with the b's that show it most."""
    a, c = np.triu_indices(len(x), 1)
    excess = x[a] + x[c] - x[a, c, None] - 1
    low = np.flatnonzero(excess.max(axis=1) > TOLERANCE)
    # Ties are many, and if all took the same few b's the next solution would just avoid those.
    jitter = np.random.default_rng(0).uniform(0, TOLERANCE / 10, (len(low), len(x)))
    b = np.argsort(jitter - excess[low], axis=1)[:, :TRIPLES_A_PAIR]
    pair, rank = np.nonzero(excess[low[:, None], b] > TOLERANCE)
    return np.column_stack([a[low[pair]], b[pair, rank], c[low[pair]]])
