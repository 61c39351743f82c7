"""Each search's training task."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from svmstruct_py.core.objective import Scale, Violation, dot
from svmstruct_py.core.statistics import First, Same
from svmstruct_py.core.task import Hints, Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.partition.antecedent_oracle import AntecedentOracle
from svmstruct_py.cython_ext.inference.partition.merge_oracle import MergeOracle
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph
from svmstruct_py.cython_ext.inference.plugin.callback_oracle import CallbackOracle
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.problems.base import CutQids
from svmstruct_py.problems.cluster.graphs import joined, together
from svmstruct_py.problems.cluster.inputs import Clusterings
from svmstruct_py.problems.cluster.relaxation import Relaxation

SLOW = Hints(slow=True)
STRENGTHS = {"links": 4.0, "pairwise": 8.0, "muc": 30.0}


class Sizes(NamedTuple):
    """The statistics of a training set."""

    format: Same
    noun: First
    n_sets: int
    n_items: int
    n_clusters: int
    n_pairs: int
    qids: CutQids

    @classmethod
    def of(cls, examples: Clusterings) -> "Sizes":
        inputs, truths = examples.inputs, examples.truths
        return cls(
            Same(inputs[0].format),
            First(inputs[0].noun),
            len(inputs),
            sum(map(len, truths)),
            sum(len(np.unique(truth)) for truth in truths),
            sum(x.n_pairs for x in inputs),
            examples.qids,
        )

    def scale(self, loss: str, variance: float, cost: float) -> Scale:
        """A misplaced item makes one wrong link, but wrong pairs in proportion to its partners."""
        if loss == "links":
            return Scale(1.0, 2 * variance, STRENGTHS[loss], cost=cost)
        strength = STRENGTHS[loss] * min(self.n_items / self.n_pairs, 1)
        if loss == "pairwise":
            return Scale(1.0, variance, strength, cost=cost)
        n_links = (self.n_items - self.n_clusters) / self.n_sets
        return Scale(1 / max(2 * n_links, 1), variance, strength, cost=cost)


@dataclass(eq=False, repr=False)
class TrainingSet:
    """`rows` has the pairs of all the `graphs`, in turn."""

    rows: FeatureRows
    graphs: Sequence[PairGraph]
    truths: Sequence[Codes]
    costs: Floats
    scale: Scale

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
        return Task(oracle, self.costs, self.scale, "estimate", hints=SLOW)

    def _tree_task(self) -> Task:
        """Start from each item's nearest true antecedent."""
        true_pairs = np.flatnonzero(together(self.graph, self.truth))
        true_rows = self.rows.take(true_pairs)

        def best_links(w: Floats) -> Indices:
            scores = np.zeros(self.graph.n_pairs)
            scores[true_pairs] = true_rows.scores(w, 1)[:, 0]
            return self.graph.best_links(scores, self.truth)

        def held_to(links: Indices, changed: Indices | None = None) -> Task:
            def impute(w: Floats) -> Task | None:
                items = np.flatnonzero((preferred := best_links(w)) != links)
                sets = np.searchsorted(starts := self.graph.arrays()[0], items, "right") - 1
                places = np.column_stack([sets, items - starts[sets]])
                return held_to(preferred, places) if len(items) else None

            oracle = AntecedentOracle(self.rows, self.graph, self.truth, links)
            return Task(oracle, self.costs, self.scale, hints=SLOW, impute=impute, changed=changed)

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
        return Task(oracle, self.costs, self.scale, "relaxed", hints=SLOW)
