"""Supervised clustering: pair scores under which the best partition is the true one."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from svmstruct_py.cython_ext.arrays import Codes, Floats
from svmstruct_py.data_formats.errors import blaming_file, counted
from svmstruct_py.data_formats.sniff import DESCRIPTIONS
from svmstruct_py.data_formats.source import Source
from svmstruct_py.engine import Examples, Task
from svmstruct_py.errors import InputError, UsageError
from svmstruct_py.limits import require_memory
from svmstruct_py.metrics.evaluation import Evaluation
from svmstruct_py.metrics.partitions import score_partitions
from svmstruct_py.objective import Violation
from svmstruct_py.pool import Pool
from svmstruct_py.problems.base import CompiledProblem, require_plain_rule
from svmstruct_py.problems.cluster import files, searches
from svmstruct_py.problems.cluster.encoders import ENCODERS, Encoder, learn_encoder
from svmstruct_py.problems.cluster.inputs import (
    Clusterings,
    Input,
    Text,
    as_lists,
    input_in_memory,
)
from svmstruct_py.problems.cluster.tasks import TrainingSet

log = logging.getLogger(__name__)

# In prediction: a pair's ends, its score twice over, and its two edges.
FLOATS_A_PAIR = 7


class ClusterProblem(CompiledProblem[Any, list[list[Any]]]):
    """An output is a list of clusters. Ψ sums pairs: those within clusters, or a tree's links."""

    name = "cluster"
    options = searches.OPTIONS

    encoder: Encoder[Any]
    search: str  # the one in training

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.warned_of_size = False

    def read_training(self, source: Source, pool: Pool) -> Clusterings:
        return files.read_training(source)

    def prepare(self, examples: Examples, rule: Violation, pool: Pool, seed: int) -> Task:
        searches.check_options(self.settings)
        require_plain_rule(rule, "the problem cluster")
        examples = Clusterings.of(examples)
        inputs, truths, noun = examples.inputs, examples.truths, examples.inputs[0].noun
        if not any(x.n_pairs for x in inputs):
            raise InputError(f"no example has a pair of {noun}s, so there is nothing to learn.")
        n_clusters = sum(len(np.unique(truth)) for truth in truths)
        if n_clusters == (n_items := sum(map(len, truths))):
            log.warning("no two %ss share a cluster, so none will be put together.", noun)
        self.search = self.settings["search"] or searches.choose_search(
            inputs, self.settings["loss"]
        )
        if self.search == "lp":
            for x in inputs:
                searches.require_lp_size(x, searches.LP_TRAINING)

        self.encoder = learn_encoder(examples, self.settings["min_count"], pool)
        rows, self.size_psi = self.encoder.rows(inputs, pool), len(self.encoder)
        counts = [
            counted(len(inputs), "document" if isinstance(inputs[0], Text) else "set"),
            counted(n_items, noun),
            counted(n_clusters, "cluster"),
            counted(rows.n_rows, "pair"),
            counted(self.size_psi, "feature"),
        ]
        summary = f"{', '.join(counts)}; --search {self.search}"
        data = TrainingSet(rows, [x.graph() for x in inputs], truths, examples.costs, summary)
        return data.task(self.search, self.settings["loss"] or searches.LOSSES[self.search][0])

    def compact(self, w: Floats) -> Floats:
        self.size_psi = len(w := self.encoder.compact(w))
        return w

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        def clusters(x: Input) -> list[list[Any]]:
            if x.format != self.encoder.format:
                wanted = DESCRIPTIONS[self.encoder.format]
                raise InputError(f"an input is of the wrong kind: the model is for {wanted}.")
            return as_lists(x, self._partition(x, w))

        return list(self._workers(pool).map(clusters, map(input_in_memory, inputs)))

    def classify_source(self, source: Source, w: Floats, pool: Pool) -> Iterator[bytes]:
        def text(each: files.Unclustered) -> bytes:
            numbers = np.unique(self._partition(each.x, w), return_inverse=True)[1]
            return each.write(numbers.tolist())

        return self._workers(pool).map(text, files.read_inputs(source, self.encoder.format))

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        return score_partitions(files.read_for_scoring(gold, predictions))

    def get_state(self) -> dict[str, Any]:
        return {"format": self.encoder.format, "search": self.search, **self.encoder.get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.encoder, self.search = ENCODERS[state["format"]].from_state(state), state["search"]
        if self.size_psi != len(self.encoder) or self.search not in searches.LOSSES:
            raise ValueError("the weights do not fit the features and the search")
        wanted = self.settings["search"] or self.search
        if (wanted == "tree") != (self.search == "tree"):
            raise UsageError(f"weights learned by --search {self.search} do not suit {wanted}.")

    def _workers(self, pool: Pool) -> Pool:
        """SciPy does not promise that HiGHS may run on several threads at once."""
        return Pool(1) if (self.settings["search"] or self.search) == "lp" else pool

    def _partition(self, x: Input, w: Floats) -> Codes:
        search = self.settings["search"] or self.search
        if self.settings["search"] == "lp":
            searches.require_lp_size(x, searches.LP_PREDICTION)
        elif search == "lp" and x.largest_group() > searches.LP_PREDICTION:
            search = "greedy"
            if not self.warned_of_size:
                self.warned_of_size = True
                limit = f"{searches.LP_PREDICTION} connected {x.noun}s"
                log.warning("sets of over %s are too large for the LP, and get greedy.", limit)
        what = f"a set of {counted(len(x.items), x.noun)}"
        with blaming_file(x.place[0]):
            require_memory(FLOATS_A_PAIR * x.n_pairs, what, "Split it.")
        graph = x.graph()
        return searches.best_partition(search, graph, self.encoder.scores(x, graph, w))
