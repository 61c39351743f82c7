"""What a trained tagger holds, and what it does with weights: predicting, searching and storing."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Label, Labels
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Decoding
from svmstruct_py.core.sparse_vector import W, Weights, joined
from svmstruct_py.core.weights import WeightBlock, label_names
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.chain.oracle import ChainOracle, Chains
from svmstruct_py.cython_ext.solvers.sweep import Sweep
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.features.kernels.spaces import KernelSpace, Space, restore_space, used_rows
from svmstruct_py.features.scaling import Scaling
from svmstruct_py.metrics.chunk_tags import SCHEMES, ChunkTags
from svmstruct_py.problems.base import CompiledProblem, as_mapping
from svmstruct_py.problems.sequence import weights
from svmstruct_py.problems.sequence.corpus import Corpus, Tokens, tokens_in_memory
from svmstruct_py.problems.sequence.costs import in_steps
from svmstruct_py.problems.sequence.decoder import Decoder
from svmstruct_py.problems.sequence.encoders import Encoder, Rows
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.restrictions import Restrictions
from svmstruct_py.problems.sequence.tagger import Tagger, require_lattice

log = logging.getLogger(__name__)


class TrainedSequences(CompiledProblem[Sequence[Any], Sequence[Label]]):
    """The part of SequenceProblem that needs no training data."""

    layout: Layout
    labels: Labels
    encoder: Encoder
    space: Space
    scheme: str | None
    labels_in_inputs: list[str]
    costs: Floats | None = None

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.decode(inputs, w, pool, Decoding())

    def decode(self, inputs: Iterable[Any], w: Floats, pool: Pool, decoding: Decoding) -> list[Any]:
        decoder = self._decoder(w, pool, decoding, self.penalty)
        if self.layout.tokeniser or self.settings["text"]:
            if isinstance(inputs, str):
                raise InputError("the inputs must be a list of texts, not one string.")
            inputs = list(inputs)
            if all(isinstance(x, str) for x in inputs):
                return decoder.in_texts(inputs)
        decoder.check(*(sequences := self._tokens(inputs)))
        return decoder.in_memory(*sequences)

    def serving_plan(self) -> dict[str, Any] | None:
        tables = self.encoder.serving_tables(len(self.layout.inputs))
        if tables is None or isinstance(self.space, KernelSpace):
            return None
        plan = {"output": "sequence", "labels": self.labels.names, "tables": tables}
        if self.penalty is not None:
            plan["forbidden"] = np.where(self.penalty, b"1", b"0").tobytes().decode()
        return plan | {"order": self.encoder.order, "beam": min(self.settings["beam"], 2**62)}

    def check_inputs(self, tokens: Tokens, starts: Indices, w: Floats) -> None:
        self._decoder(w, Pool(1), Decoding(), None).check(tokens, starts)

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        decoder = self._decoder(w, pool, decoding, self.penalty)
        return decoder.classify(source, set(self.labels_in_inputs), self.settings["text"])

    def tag(
        self, tokens: Tokens, starts: Indices, w: Floats, pool: Pool, penalty: Floats | None
    ) -> Coded:
        decoder = self._decoder(w, pool, Decoding(), penalty)
        return self.labels.decode(decoder.tag(tokens, starts).codes)

    def tagger(
        self, tokens: Tokens, starts: Indices, w: Floats, pool: Pool, summing: bool
    ) -> Tagger:
        return self._decoder(w, pool, Decoding(marginals=summing), None).tagger(tokens, starts)

    def psi(self, x: Sequence[Any], y: Sequence[Label]) -> dict[int, float]:
        return as_mapping(*self._chains(*self._encode(x)).psi(0, self.labels.encode_known(y)))

    def loss(self, y: Sequence[Label], candidate: Sequence[Label]) -> float:
        if self.costs is not None:
            return float(self.costs[tuple(map(self.labels.encode_known, (y, candidate)))].sum())
        key = self.labels.key
        errors = sum(key(a) != key(b) for a, b in zip(y, candidate, strict=True))
        return float(errors if self.settings["loss"] == "hamming" else errors > 0)

    def classify(self, x: Sequence[Any], w: Floats) -> list[Label]:
        """Return the best labels, well formed or not: the hook is a plain maximum."""
        return list(self._decoder(w, Pool(1), Decoding(), None).in_memory(*self._tokens([x]))[0])

    def find_most_violated_constraint_general(
        self, x: Sequence[Any], y: Sequence[Label], w: Floats, violation: Violation
    ) -> list[Label]:
        oracle = self._oracle(*self._encode(x), self.labels.encode_known(y), violation, 1)
        return self.labels.decode(oracle.find(0, w)).tolist()

    def exact_slacks(self, corpus: Corpus, w: Floats, rule: Violation, pool: Pool) -> Floats:
        """Return a linear model's slacks, by a search with no beam."""
        rows = self.encoder.rows(corpus.tokens, corpus.starts, pool)
        truth = self.labels.encode(corpus.labels)
        chains = Chains(*rows, corpus.starts, len(self.labels), self.encoder.order, 0)
        slacks, bounds = np.zeros((2, len(corpus)))
        oracle = ChainOracle(chains, truth, self.settings["loss"] == "zero-one", rule)
        Sweep(oracle).run(np.arange(len(corpus)), w, slacks, bounds)
        return slacks

    @property
    def label_column(self) -> tuple[int, int]:
        return self.layout.label, self.layout.width

    def in_training_units(self, w: Floats) -> Floats:
        return self.encoder.converted(w, len(self.labels), Scaling.unfold)

    @property
    def takes_sparse_weights(self) -> bool:
        return not isinstance(self.space, KernelSpace)

    def compact(self, w: W) -> W:
        n_labels = len(self.labels)
        if self.settings["kernel"] == "linear":
            w = self.encoder.converted(w, n_labels, Scaling.fold)
            self.encoder = self.encoder.unscaled()
        if self.encoder.marked:  # the markers must stay, and centred features all have weights
            return w
        self.space, kept_nodes, w = self.space.compact(w, n_labels)
        nodes_end = self.space.size * n_labels
        edges_end = nodes_end + len(self.encoder.edges or ()) * n_labels**2
        kept_edges, on_edges = used_rows(w[nodes_end:edges_end], n_labels**2)
        self.encoder = self.encoder.keeping(kept_nodes, kept_edges)
        self.size_psi = self._size()
        return w if kept_edges.all() else joined(w[:nodes_end], [on_edges, w[edges_end:]])

    def weight_blocks(self) -> list[WeightBlock]:
        return weights.weight_blocks(self.encoder, self.space, label_names(self.labels))

    def transferable(self, old: "TrainedSequences", block: str) -> bool:
        if block != weights.VECTORS or weights.share_vectors(old.encoder, self.encoder):
            return True
        log.warning("the model has other word vectors, so their weights start from 0.")
        return False

    def get_state(self) -> dict[str, Any]:
        return {
            **self.layout.get_state(),
            "labels": self.labels.names,
            "scheme": self.scheme,
            "labels_in_inputs": self.labels_in_inputs,
            "costs": self.costs,
            **self.encoder.get_state(),
            **self.space.get_state(),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.layout = Layout.from_state(state)
        self.labels = Labels.from_state(state["labels"], numeric=self.layout.format == "svmhmm")
        self.scheme, self.labels_in_inputs = state["scheme"], state["labels_in_inputs"]
        stored.strings(self.labels_in_inputs)
        if self.scheme is not None and self.scheme not in SCHEMES:
            raise ValueError("its scheme of chunk tags is unknown")
        if (costs := state.get("costs")) is not None:
            self.costs = stored.array(costs, np.float64, len(self.labels), len(self.labels))
        self.encoder = Encoder.from_state(state, self.layout)
        self.space = restore_space(state, self.encoder.n_nodes)
        if self.size_psi != self._size():
            raise ValueError("the weights do not fit the features")

    @cached_property
    def penalty(self) -> Floats | None:
        """What each transition adds, so that chunk tags are well formed."""
        if self.scheme is None or self.settings["ill_formed"]:
            return None
        return np.where(ChunkTags(self.labels.names).allowed(self.scheme), 0.0, -np.inf)

    @property
    def _beam(self) -> int:
        return int(min(self.settings["beam"], 2**62))

    def _losses(self) -> Floats:
        return 1 - np.eye(len(self.labels)) if self.costs is None else self.costs

    def _tokens(self, inputs: Iterable[Any]) -> tuple[Tokens, Indices]:
        return tokens_in_memory(inputs, self.layout, with_vectors=True, names=self.encoder.names)

    def _encode(self, x: Sequence[Any]) -> tuple[Rows, Indices]:
        tokens, starts = self._tokens([x])
        rows = self.encoder.rows(tokens, starts, Pool(1))
        return rows._replace(nodes=self.space.features(rows.nodes)), starts

    def _size(self) -> int:
        n_labels = len(self.labels)
        return self.space.size * n_labels + self.encoder.n_linear_weights(n_labels)

    def _chains(self, rows: Rows, starts: Indices) -> Chains:
        return Chains(*rows, starts, len(self.labels), self.encoder.order, self._beam)

    def _oracle(
        self, rows: Rows, starts: Indices, truth: Codes, rule: Violation, threads: int
    ) -> ChainOracle:
        zero_one = self.settings["loss"] == "zero-one"
        counting = not zero_one and rule != Violation()
        steps = in_steps(self.costs) if counting and self.costs is not None else None
        largest = int(counting if steps is None else steps.max())
        beam = self.settings["beam"]
        require_lattice(self.encoder, len(self.labels), starts, threads, beam, largest)
        return ChainOracle(self._chains(rows, starts), truth, zero_one, rule, self.costs, steps)

    def _decoder(
        self, w: Weights, pool: Pool, decoding: Decoding, penalty: Floats | None
    ) -> Decoder:
        model = self.layout, self.labels, self.encoder, self.space, self.costs
        restrictions = Restrictions(self.labels, self.scheme, penalty)
        return Decoder(*model, restrictions, self.settings["beam"], w, pool, decoding)
