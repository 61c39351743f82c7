"""Each search's training task."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from svmstruct_py.core import sharing
from svmstruct_py.core.objective import Scale, Violation, dot, typical_weight
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.partition.antecedent_oracle import AntecedentOracle
from svmstruct_py.cython_ext.inference.partition.merge_oracle import MergeOracle
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph
from svmstruct_py.cython_ext.inference.plugin.callback_oracle import CallbackOracle
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.problems.cluster.graphs import joined, together
from svmstruct_py.problems.cluster.relaxation import Relaxation

STRENGTHS = {"links": 4.0, "pairwise": 8.0, "muc": 30.0}


@dataclass(frozen=True)
class TrainingSet:
    """`rows` has the pairs of all the `graphs`, in turn."""

    rows: FeatureRows
    graphs: Sequence[PairGraph]
    truths: Sequence[Codes]
    costs: Floats
    summary: str

    @cached_property
    def graph(self) -> PairGraph:
        return joined(self.graphs)

    @cached_property
    def truth(self) -> Codes:
        return np.concatenate(self.truths)

    def task(self, search: str, loss: str) -> Task:
        if search == "tree":
            return self._tree_task()
        if search == "lp":
            return self._lp_task()
        oracle = MergeOracle(self.rows, self.graph, self.truth, loss == "muc")
        return Task(oracle, self.costs, self._scale(loss), False, self.summary, slow=True)

    def _scale(self, loss: str) -> Scale:
        """A misplaced item makes one wrong link, but wrong pairs in proportion to its partners."""
        variance, strength, graph = self.rows.variance(sharing.total), STRENGTHS[loss], self.graph
        cost = typical_weight(self.costs)
        if loss == "links":
            return Scale(1.0, 2 * variance, strength, cost=cost)
        strength *= min(sharing.total(graph.n_items) / sharing.total(graph.n_pairs), 1)
        if loss == "pairwise":
            return Scale(1.0, variance, strength, cost=cost)
        n_links = sharing.mean([len(truth) - len(np.unique(truth)) for truth in self.truths])
        return Scale(1 / max(2 * n_links, 1), variance, strength, cost=cost)

    def _tree_task(self) -> Task:
        """Start from each item's nearest true antecedent."""
        true_pairs = np.flatnonzero(together(self.graph, self.truth))
        true_rows = self.rows.take(true_pairs)

        def best_links(w: Floats) -> Indices:
            scores = np.zeros(self.graph.n_pairs)
            scores[true_pairs] = true_rows.scores(w, 1)[:, 0]
            return self.graph.best_links(scores, self.truth)

        def held_to(links: Indices) -> Task:
            def impute(w: Floats) -> Task | None:
                preferred = best_links(w)
                return None if np.array_equal(preferred, links) else held_to(preferred)

            oracle = AntecedentOracle(self.rows, self.graph, self.truth, links)
            return Task(oracle, self.costs, scale, True, self.summary, slow=True, impute=impute)

        scale = self._scale("links")
        return held_to(best_links(np.zeros(self.rows.n_features)))

    def _lp_task(self) -> Task:
        starts = offsets_of([graph.n_pairs for graph in self.graphs])
        rows = [self.rows.take(np.arange(a, b)) for a, b in pairwise(starts)]
        same = [together(*each) for each in zip(self.graphs, self.truths, strict=True)]
        relaxations = [Relaxation(graph) for graph in self.graphs]

        def find(example: int, w: Floats) -> tuple[float, Indices, Floats]:
            """The number of wrong pairs is linear in x, so it extends to fractions."""
            scores = rows[example].scores(w, 1)[:, 0] + np.where(same[example], -1, 1)
            missed = same[example] - relaxations[example].solve(scores)
            if not dot(missed, scores) < 0:  # the truth is as good
                missed[:] = 0
            difference = rows[example].combine(missed)
            features = np.flatnonzero(difference)
            return float(np.abs(missed).sum()), features, difference[features]

        oracle = CallbackOracle(find, len(rows), self.rows.n_features, Violation())
        scale = self._scale("pairwise")
        return Task(oracle, self.costs, scale, True, self.summary, slow=True, relaxed=True)
