"""A model's features and search: setting them up, and predicting with them."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import Scale
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import Fitting, typical_weight, variance_of
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.data_formats.datasets.sniff import FORMATS
from svmstruct_py.data_formats.errors import Message, blaming_file, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.features.misfit import Watch, check_length
from svmstruct_py.metrics.partitions import score_partitions
from svmstruct_py.problems.cluster import files, inference
from svmstruct_py.problems.cluster.encoders import ENCODERS, Encoder, PairEncoder, learn_encoder
from svmstruct_py.problems.cluster.inputs import (
    Clusterings,
    Input,
    Pairs,
    Text,
    as_lists,
    input_in_memory,
)
from svmstruct_py.problems.cluster.options import LOSSES
from svmstruct_py.problems.cluster.tasks import Sizes, TrainingSet

log = logging.getLogger(__name__)

# In prediction: a pair's ends, its score twice over, and its two edges.
FLOATS_A_PAIR = 7

T = TypeVar("T")


class Clusterer:
    """`trained` is the search in training, and `asked` the one that the user named, if any."""

    def __init__(self, encoder: Encoder[Any], trained: str, asked: str | None) -> None:
        self.encoder, self.trained, self.asked = encoder, trained, asked
        self.search = asked or trained
        self.warned_of_size = False
        if (self.search == "tree") != (trained == "tree"):
            raise UsageError(
                Message("weights learned by {search:{}} do not suit {}.", trained, asked)
            )

    @classmethod
    def learn(
        cls, sizes: Sizes, settings: dict[str, Any]
    ) -> Fitting[tuple["Clusterer", Scale, Message]]:
        """Also return the training set's scale and summary."""
        noun, has_texts = sizes.noun.value, sizes.format.value == Text.format
        if not sizes.n_pairs:
            raise InputError(f"no example has a pair of {noun}s, so there is nothing to learn.")
        if sizes.n_clusters == sizes.n_items:
            log.warning("no two %ss share a cluster, so none will be put together.", noun)
        search = settings["search"] or (
            yield from inference.choose_search(has_texts, sizes.n_pairs, settings["loss"])
        )
        if search == "lp":
            yield inference.require_lp_sizes
        encoder = yield from learn_encoder(has_texts, settings)
        variance, cost = (
            (yield from variance_of(encoder.training_rows)),
            (yield from typical_weight()),
        )
        counts = [
            counted(sizes.n_sets, "document" if has_texts else "set"),
            counted(sizes.n_items, noun),
            counted(sizes.n_clusters, "cluster"),
            counted(sizes.n_pairs, "pair"),
            counted(len(encoder), "feature"),
        ]
        scale = sizes.scale(settings["loss"] or LOSSES[search][0], variance, cost)
        return (
            cls(encoder, search, settings["search"]),
            scale,
            Message("{}; {search:{}}", ", ".join(counts), search),
        )

    def task(self, data: TrainingData, loss: str | None, scale: Scale) -> Task:
        examples, rows = data.examples, self.encoder.training_rows(data)
        graphs = [x.graph() for x in examples.inputs]
        own = TrainingSet(rows, graphs, examples.truths, examples.costs, scale)
        return own.task(self.trained, loss or LOSSES[self.trained][0])

    @classmethod
    def from_state(cls, state: Mapping[str, Any], asked: str | None) -> "Clusterer":
        if state["search"] not in LOSSES:
            raise ValueError("its search is unknown")
        return cls(ENCODERS[state["format"]].from_state(state), state["search"], asked)

    def get_state(self) -> dict[str, Any]:
        return {"format": self.encoder.format, "search": self.trained, **self.encoder.get_state()}

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        def clusters(x: Input) -> list[list[Any]]:
            if x.format != self.encoder.format:
                wanted = FORMATS[self.encoder.format].description
                raise InputError(f"an input is of the wrong kind: the model is for {wanted}.")
            return as_lists(x, self._partition(x, w))

        checked = self._checked(map(input_in_memory, inputs), lambda x: x, None)
        return list(self._workers(pool).map(clusters, checked))

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        def partition(clusters: Iterable[Iterable[Any]]) -> dict[Any, int]:
            return {item: number for number, cluster in enumerate(clusters) for item in cluster}

        own = Clusterings.of(examples)
        found = self.predict([x.plain() for x in own.inputs], w, pool)
        gold = map(as_lists, own.inputs, own.truths)
        return score_partitions(zip(map(partition, gold), map(partition, found), strict=True))

    def write(self, source: Source, w: Floats, pool: Pool) -> Iterator[bytes]:
        def text(each: files.Unclustered) -> bytes:
            numbers = np.unique(self._partition(each.x, w), return_inverse=True)[1]
            return each.write(numbers.tolist())

        # Threads read ahead, which on a pipe would hold an answer back.
        workers = self._workers(pool) if os.path.isfile(source.path) else Pool(1)
        inputs = files.read_inputs(source, self.encoder.format)
        return workers.map(text, self._checked(inputs, lambda each: each.x, source.name))

    def _checked(
        self, examples: Iterable[T], input_of: Callable[[T], Input], path: str | None
    ) -> Iterator[T]:
        """Pass the examples on, unless their pairs' features are plainly not the model's."""
        if not isinstance(encoder := self.encoder, PairEncoder):
            yield from examples
            return
        watch = Watch(encoder.check, path)
        for example in examples:
            if isinstance(x := input_of(example), Pairs):
                check_length(x.vectors, encoder.profile)
                watch.see(x.vectors, 1, x.place[1] or 0)
            yield example
        watch.finish()

    def _workers(self, pool: Pool) -> Pool:
        """SciPy does not promise that HiGHS may run on several threads at once."""
        return Pool(1) if self.search == "lp" else pool

    def _partition(self, x: Input, w: Floats) -> Codes:
        with blaming_file(x.place[0]):
            what = f"a set of {counted(len(x.items), x.noun)}"
            require_memory(FLOATS_A_PAIR * x.n_pairs, what, "Split it.")
        search, graph = self._search_for(x), x.graph()
        return inference.best_partition(search, graph, self.encoder.scores(x, graph, w))

    def _search_for(self, x: Input) -> str:
        """An LP that nobody asked for gives way where it is too large."""
        if self.asked == "lp":
            inference.require_lp_size(x, inference.LP_PREDICTION)
        elif self.search == "lp" and x.largest_group() > inference.LP_PREDICTION:
            if not self.warned_of_size:
                self.warned_of_size = True
                limit = f"{inference.LP_PREDICTION} connected {x.noun}s"
                log.warning("sets of over %s are too large for the LP, and get greedy.", limit)
            return "greedy"
        return self.search
