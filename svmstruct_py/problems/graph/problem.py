"""A label for each node of a graph: a pairwise Markov random field (Taskar et al. 2003)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, Message, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.hard_constraints import HardConstraints
from svmstruct_py.core.labels import Label, align
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import MEAN_LOSS, Capability, Decoding, Purpose
from svmstruct_py.core.statistics import Fitting, typical_weight, variance_of
from svmstruct_py.core.task import Hints, LikelihoodTask, Task
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.graph import graphs as compiled
from svmstruct_py.cython_ext.inference.graph.likelihood import ForestLikelihood
from svmstruct_py.cython_ext.inference.graph.oracle import GraphOracle
from svmstruct_py.data_formats.datasets.edges import edges_beside
from svmstruct_py.data_formats.datasets.label_lines import format_labels, read_labels
from svmstruct_py.data_formats.errors import blaming_file, counted
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.paths import list_files
from svmstruct_py.data_formats.io.shards import Joined, Piece
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.resources.cost_matrix import read_cost_matrix
from svmstruct_py.features.scaling import Scaling
from svmstruct_py.metrics.classes import score_classes
from svmstruct_py.problems.base import (
    CompiledProblem,
    as_mapping,
    require_plain_rule,
    with_mean_cost,
)
from svmstruct_py.problems.graph import files, fitting
from svmstruct_py.problems.graph.encoder import Encoder
from svmstruct_py.problems.graph.graphs import Graphs, LabelledGraphs
from svmstruct_py.problems.graph.memory import (
    flat,
    graphs_in_memory,
    labelled_in_memory,
    outputs_in_memory,
)
from svmstruct_py.problems.graph.options import OPTIONS, class_weights, grid_shape

STRENGTH, CRF_STRENGTH = 1.5, 100.0
PIECES_A_THREAD = 16


class GraphProblem(CompiledProblem[Any, list[Label]]):
    """The loss adds up over the nodes. `Encoder` lays out w."""

    name = "graph"
    refusals: ClassVar[Mapping[Capability, str]] = {
        Capability.COUNTS: "a graph's labels have no order to be generated in"
    }
    options = OPTIONS

    encoder: Encoder
    inference: str
    costs: Floats | None = None

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.settings["grid"]:
            grid_shape(self.settings["grid"])

    # Files.

    def read(self, source: Source, pool: Pool) -> LabelledGraphs:
        return files.read_graphs(source, self.settings, pool)

    def read_validation(self, source: Source, pool: Pool) -> LabelledGraphs:
        return files.read_graphs(source, self.settings | {"edges": None}, pool)

    def joined(self, source: Source) -> Source:
        if isinstance(source := super().joined(source), Joined):
            return Joined(source.name, files.node_pieces(source), source._encoding)
        return source

    def companions(self, source: Source) -> list[str]:
        if self.settings["grid"] or isinstance(self.settings["edges"], str):
            return []
        return list(filter(None, map(edges_beside, list_files(source.path))))

    def select_files(self, folder: Joined) -> Sequence[Piece]:
        return files.node_pieces(folder)

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        if not training and (not self.settings["grid"] or isinstance(self.settings["edges"], str)):
            text = "edges are read beside their nodes, so they are classified without {workers}."
            raise UsageError(Message(text))
        return boundaries.qid_runs()

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        for file in files.node_files(source):
            found = files.read_graphs(file, self.settings, pool, labelled=False)
            with blaming_file(file.name):
                shares = self.shares(found.graphs, w) if decoding.needs_probabilities else None
                if shares is not None and decoding.least_loss:
                    codes = self._least_loss(shares)
                else:
                    codes = self.best(found.graphs, w, pool)
            labels = self.encoder.labels
            yield format_labels(labels.decode(codes), shares if decoding.marginals else None)
            labels.warn_of_unseen(set(found.labels.names), file.name)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        lines = files.read_nodes(gold, Pool(1), labelled=True)
        labels = align(lines.labels, read_labels(predictions, gold, lines.numbers), numeric=True)
        return score_classes(*labels, lines.group_starts()).at(lines.numbers)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        truth, starts = outputs_in_memory(gold)
        found = outputs_in_memory(predicted, starts)[0]
        return score_classes(*align(truth, found, numeric=True), starts)

    # Training.

    def dataset(self, examples: Examples) -> LabelledGraphs:
        return labelled_in_memory(examples)

    def statistics(self, data: TrainingData) -> fitting.Sizes:
        return fitting.Sizes.of(data.examples)

    def fit(self, sizes: fitting.Sizes, purpose: Purpose) -> Fitting[None]:
        require_plain_rule(purpose.rule, "the problem graph")
        for name, strays in sizes.strays.items():
            strays.refuse(name)
        encoder, self.inference = yield from fitting.learn_encoder(sizes, self.settings, purpose)
        self.encoder, self.size_psi, labels = encoder, len(encoder), encoder.labels
        counts = yield lambda data: np.bincount(self._truth(data), minlength=len(labels))
        self.costs = None
        if path := self.settings["cost_matrix"]:
            self.costs = read_cost_matrix(Source(path), [str(name) for name in labels.names])
        if text := self.settings["class_weights"]:
            self.costs = self._losses() * class_weights(text, labels, counts)[:, None]
        loss = counts @ self._losses().sum(axis=1) / (sizes.n_nodes * max(len(labels) - 1, 1))
        # A mistake moves a node's row between two labels, and a unit of edges between two pairs.
        variance = yield from variance_of(lambda data: fitting.node_rows(data, encoder.nodes))
        squared_norm = 2 * (variance + (encoder.edges.constant or 1) ** 2)
        cost = yield from typical_weight()
        self.scale = Scale(float(loss) or 1.0, squared_norm, STRENGTH, cost=cost)

        kind = "directed edge" if encoder.is_directed else "symmetric edge"
        n_edges = sizes.n_edges - sizes.n_mirrors * (not encoder.is_directed)
        n_features = len(encoder.nodes.features or ()), len(encoder.edges.features or ())
        self.summary = (
            f"{counted(sizes.n_graphs, 'graph')}, {counted(sizes.n_nodes, 'node')}, "
            f"{counted(n_edges, kind)}, {counted(len(labels), 'label')}, "
            f"{counted(n_features[0], 'feature')} of nodes and {n_features[1]:,} of edges\n"
            f"Inference: {fitting.INFERENCES[self.inference]}"
        )

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        oracle = GraphOracle(self._bound(data), self._truth(data), self._losses(), True)
        # n-slack gains nothing if most nodes are in one graph whose mistakes do not come apart.
        graphs = data.examples.graphs
        largest = np.diff(graphs.starts)[graphs.topology.cyclic].max(initial=0)
        hints = Hints(large_cuts=bool(2 * largest > len(graphs.nodes)))
        task = Task(oracle, data.examples.costs, self.scale, hints=hints)
        if self.inference == "cut":
            task.hard = HardConstraints.of_box(self.encoder.attractive(), self.size_psi)
        return replace(task, inference="relaxed") if self.inference == "lp" else task

    def bind_inference(self, data: TrainingData) -> Task:
        oracle = GraphOracle(self._bound(data), self._truth(data), self._losses(), False)
        kind: Any = "exact" if self.inference == "forest" else "estimate"
        return Task(oracle, data.examples.costs, self.scale, kind)

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        likelihood = ForestLikelihood(self._bound(data), self._truth(data))
        scale = replace(self.scale, loss=1.0, strength=CRF_STRENGTH)
        return LikelihoodTask(likelihood, data.examples.costs, scale)

    # Decoding.

    def best(self, graphs: Graphs, w: Floats, pool: Pool) -> Codes:
        self.encoder.check(graphs)
        bound, codes = self.encoder.bind(graphs), np.zeros(len(graphs.nodes), np.int32)
        pieces = np.array_split(
            np.arange(len(graphs)), min(PIECES_A_THREAD * pool.threads, len(graphs))
        )
        workers = [bound, *(bound.fork() for _ in pieces[1 : pool.threads])]
        pool.share(lambda worker, piece: worker.predict(piece, w, codes), workers, pieces)
        return codes

    def shares(self, graphs: Graphs, w: Floats) -> Floats:
        """Return how likely each label of each node is."""
        self.encoder.check(graphs)
        if n_cyclic := int(graphs.topology.cyclic.sum()):
            some = f"{counted(n_cyclic, 'graph')} {'has' if n_cyclic == 1 else 'have'}"
            raise InputError(f"probabilities need forests, but {some} a cycle.")
        codes = np.zeros(len(graphs.nodes), np.int32)
        return ForestLikelihood(self.encoder.bind(graphs), codes).marginals(w)

    def decode(self, inputs: Iterable[Any], w: Floats, pool: Pool, decoding: Decoding) -> list[Any]:
        if not (inputs := list(inputs)):
            return []
        graphs, names = graphs_in_memory(inputs), self.encoder.labels.names
        if decoding.marginals:
            found = [dict(zip(names, row, strict=True)) for row in self.shares(graphs, w).tolist()]
        elif decoding.least_loss:
            found = Coded(self._least_loss(self.shares(graphs, w)), names).tolist()
        else:
            found = Coded(self.best(graphs, w, pool), names).tolist()
        return [found[first:end] for first, end in pairwise(graphs.starts.tolist())]

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.decode(inputs, w, pool, Decoding())

    @property
    def measure(self) -> str:
        return (
            MEAN_LOSS
            if self.settings["cost_matrix"] or self.settings["class_weights"]
            else "accuracy"
        )

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        own, labels = labelled_in_memory(examples), self.encoder.labels
        found = labels.decode(self.best(own.graphs, w, pool))
        evaluation = score_classes(*align(own.labels, found, numeric=True), own.graphs.starts)
        return with_mean_cost(evaluation, self.costs, labels, own.labels, found)

    # The hooks for one graph.

    @property
    def exact(self) -> bool:  # type: ignore[override]
        return self.inference in ("forest", "cut")

    def weight_bounds(self) -> tuple[Floats, float]:
        lower = np.full(self.size_psi, -np.inf)
        if self.inference == "cut":
            lower[self.encoder.attractive().places] = 0
        return lower, np.inf

    def psi(self, x: Any, y: Any) -> dict[int, float]:
        return as_mapping(*self.encoder.bind(graphs_in_memory([x])).psi(0, self._codes(y)))

    def loss(self, y: Any, candidate: Any) -> float:
        return float(self._losses()[self._codes(y), self._codes(candidate)].sum())

    def classify(self, x: Any, w: Floats) -> list[Label]:
        found: list[Label] = self.predict([x], w, Pool(1))[0]
        return found

    def find_most_violated_constraint(self, x: Any, y: Any, w: Floats) -> list[Label]:
        bound, codes = self.encoder.bind(graphs_in_memory([x])), self._codes(y)
        bound.predict(np.zeros(1, np.int64), w, codes, self._losses()[codes])
        return self.encoder.labels.decode(codes).tolist()

    # The model.

    def in_training_units(self, w: Floats) -> Floats:
        return self.encoder.converted(w, Scaling.unfold)

    def compact(self, w: Floats) -> Floats:
        w, self.encoder = self.encoder.converted(w, Scaling.fold), self.encoder.folded()
        return w

    def weight_blocks(self) -> list[WeightBlock]:
        return self.encoder.weight_blocks()

    def get_state(self) -> dict[str, Any]:
        return {"inference": self.inference, "costs": self.costs} | self.encoder.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.encoder, self.costs = Encoder.from_state(state), state["costs"]
        self.inference, n = stored.of_type(state["inference"], str), len(self.encoder.labels)
        if self.costs is not None:
            stored.array(self.costs, np.float64, n, n)
        if self.size_psi != len(self.encoder):
            raise ValueError("the weights do not fit the features")

    def _bound(self, data: TrainingData) -> compiled.Graphs:
        return self.encoder.bind(data.examples.graphs, fitting.node_rows(data, self.encoder.nodes))

    def _truth(self, data: TrainingData) -> Codes:
        return fitting.truth_of(data, self.encoder.labels)

    def _codes(self, y: Any) -> Codes:
        return self.encoder.labels.encode_known(flat(y))

    def _losses(self) -> Floats:
        return 1 - np.eye(len(self.encoder.labels)) if self.costs is None else self.costs

    def _least_loss(self, shares: Floats) -> Codes:
        return np.asarray((shares @ self._losses()).argmin(axis=1), np.int32)
