"""A label for each token of a sequence, scaled as in SVM-hmm (Altun et al. 2003)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.chunk_tags import ChunkTags, are_chunk_tags
from svmstruct_py.cython_ext.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.chain_oracle import ChainOracle, Chains
from svmstruct_py.cython_ext.sweep import Sweep
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.source import Source
from svmstruct_py.engine import Examples, Task
from svmstruct_py.errors import UsageError
from svmstruct_py.kernels.kernel import check_kernel_options
from svmstruct_py.kernels.spaces import Space, learn_space, restore_space, used_rows
from svmstruct_py.labels import Label, Labels, align
from svmstruct_py.limits import require_memory
from svmstruct_py.metrics.evaluation import Evaluation
from svmstruct_py.metrics.sequences import score_sequences
from svmstruct_py.objective import Scale, Violation
from svmstruct_py.pool import Pool
from svmstruct_py.problems.base import CompiledProblem, as_mapping
from svmstruct_py.problems.sequence.corpus import Corpus, Tokens, corpus_in_memory, tokens_in_memory
from svmstruct_py.problems.sequence.encoders import Encoder, Rows, learn_encoder
from svmstruct_py.problems.sequence.files import read_batches, read_corpus
from svmstruct_py.problems.sequence.layout import Layout, find_layout
from svmstruct_py.problems.sequence.options import OPTIONS
from svmstruct_py.problems.sequence.predictions import read_predictions

STRENGTH = 6.0
# Tags that break their best scheme more often than this, per chunk, follow no scheme.
MAX_FAULT_RATE = 0.2
SEQUENCES_A_CALL = 64


class SequenceProblem(CompiledProblem[Sequence[Any], Sequence[Label]]):
    """An input is a list of tokens: words, tuples of columns, {id: value} or dense vectors."""

    name = "sequence"
    options = OPTIONS

    layout: Layout
    labels: Labels
    encoder: Encoder
    space: Space
    scheme: str | None
    labels_in_inputs: list[str]

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        check_kernel_options(self.settings)
        if self.settings["emission_order"] and self.settings["transition_order"] == 0:
            raise UsageError("--emission-order 1 needs --transition-order 1 or more.")

    def read_training(self, source: Source, pool: Pool) -> Corpus:
        return read_corpus(source, find_layout(source, self.settings), pool)[0]

    def prepare(self, examples: Examples, rule: Violation, pool: Pool, seed: int) -> Task:
        corpus = examples if isinstance(examples, Corpus) else corpus_in_memory(examples)
        self.layout = corpus.layout
        self.labels = Labels(corpus.labels.names, numeric=self.layout.format == "svmhmm")
        self.labels.warn_if_alone()
        truth = self.labels.encode(corpus.labels)
        self.scheme = _find_scheme(self.labels, truth, corpus.starts)
        self.labels_in_inputs = _labels_among(corpus.tokens, self.labels)
        self.encoder, rows = learn_encoder(corpus, self.settings, pool)
        self.space, embedding = learn_space(rows.nodes, self.settings, pool, seed)
        rows, self.size_psi = rows._replace(nodes=embedding.rows), self._size()
        self.exact = not self.settings["beam"]
        require_memory(
            self.size_psi,
            f"the weights of {counted(len(self.labels), 'label')}",
            "Raise --min-count, or lower --transition-order or --emission-order. "
            "Check too that the labels are in the last column, or in --label-column.",
        )
        summary = [
            counted(len(corpus), "sequence"),
            counted(len(truth), "token"),
            counted(len(self.labels), "label") + (f" in {self.scheme}" if self.scheme else ""),
            counted(len(self.encoder.nodes) + len(self.encoder.edges or ()), "feature"),
        ]
        variance = embedding.variance + (2 * rows.edges.variance() if rows.edges else 0)
        return Task(
            self._oracle(rows, corpus.starts, truth, rule, pool.threads),
            corpus.costs,
            Scale(1.0, 2 * variance, STRENGTH),
            self.exact,
            ", ".join(summary),
            matrix=embedding.matrix,
            width=len(self.labels),
        )

    def compact(self, w: Floats) -> Floats:
        n_labels = len(self.labels)
        self.space, kept_nodes, w = self.space.compact(w, n_labels)
        sizes = [self.space.size * n_labels, len(self.encoder.edges or ()) * n_labels**2]
        on_nodes, on_edges, transitions = np.split(w, np.cumsum(sizes))
        kept_edges, on_edges = used_rows(on_edges, n_labels**2)
        self.encoder = self.encoder.keeping(kept_nodes, kept_edges)
        self.size_psi = self._size()
        return np.concatenate([on_nodes, on_edges, transitions])

    def exact_slacks(self, corpus: Corpus, w: Floats, rule: Violation, pool: Pool) -> Floats:
        """Return a linear model's slacks, by a search with no beam."""
        rows = self.encoder.rows(corpus.tokens, corpus.starts, pool)
        truth = self.labels.encode(corpus.labels)
        chains = Chains(*rows, corpus.starts, len(self.labels), self.encoder.order, 0)
        slacks, bounds = np.zeros((2, len(corpus)))
        oracle = ChainOracle(chains, truth, self.settings["loss"] == "zero-one", rule)
        Sweep(oracle).run(np.arange(len(corpus)), w, slacks, bounds)
        return slacks

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        tokens, starts = tokens_in_memory(inputs, self.layout)
        labels = self.tag(tokens, starts, w, pool, self._penalty).tolist()
        return [labels[starts[k] : starts[k + 1]] for k in range(len(starts) - 1)]

    def classify_source(self, source: Source, w: Floats, pool: Pool) -> Iterator[bytes]:
        answers: set[str] = set()
        for batch in read_batches(source, self.layout, self.labels, set(self.labels_in_inputs)):
            answers.update(batch.answers)
            yield batch.render(self.tag(batch.tokens, batch.starts, w, pool, self._penalty))
        self.labels.warn_of_unseen(answers, source.name)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        layout = find_layout(gold, self.settings)
        corpus, lines = read_corpus(gold, layout, Pool(1))
        found = read_predictions(predictions, gold, corpus, lines)
        names, true_codes, found_codes = align(corpus.labels, found, layout.format == "svmhmm")
        return score_sequences(
            names, true_codes, found_codes, corpus.starts, self.settings["strict"]
        )

    def psi(self, x: Sequence[Any], y: Sequence[Label]) -> dict[int, float]:
        return as_mapping(*self._chains(*self._encode(x)).psi(0, self.labels.encode_known(y)))

    def loss(self, y: Sequence[Label], candidate: Sequence[Label]) -> float:
        key = self.labels.key
        errors = sum(key(a) != key(b) for a, b in zip(y, candidate, strict=True))
        return float(errors if self.settings["loss"] == "hamming" else errors > 0)

    def classify(self, x: Sequence[Any], w: Floats) -> list[Label]:
        """Return the best labels, well formed or not: the hook is a plain maximum."""
        return self.tag(*tokens_in_memory([x], self.layout), w, Pool(1), None).tolist()

    def find_most_violated_constraint_general(
        self, x: Sequence[Any], y: Sequence[Label], w: Floats, violation: Violation
    ) -> list[Label]:
        oracle = self._oracle(*self._encode(x), self.labels.encode_known(y), violation, 1)
        return self.labels.decode(oracle.find(0, w)).tolist()

    def get_state(self) -> dict[str, Any]:
        return {
            "layout": asdict(self.layout),
            "labels": self.labels.names,
            "scheme": self.scheme,
            "labels_in_inputs": self.labels_in_inputs,
            **self.encoder.get_state(),
            **self.space.get_state(),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.layout = Layout(**state["layout"])
        self.labels = Labels(state["labels"], numeric=self.layout.format == "svmhmm")
        self.scheme, self.labels_in_inputs = state["scheme"], state["labels_in_inputs"]
        self.encoder = Encoder.from_state(state, self.layout)
        self.space = restore_space(state, len(self.encoder.nodes))
        if self.size_psi != self._size():
            raise ValueError("the weights do not fit the features")

    @cached_property
    def _penalty(self) -> Floats | None:
        if self.scheme is None or self.settings["ill_formed"]:
            return None
        return np.where(ChunkTags(self.labels.names).allowed(self.scheme), 0.0, -np.inf)

    def _encode(self, x: Sequence[Any]) -> tuple[Rows, Indices]:
        tokens, starts = tokens_in_memory([x], self.layout)
        rows = self.encoder.rows(tokens, starts, Pool(1))
        return rows._replace(nodes=self.space.features(rows.nodes)), starts

    def _size(self) -> int:
        n_labels = len(self.labels)
        return self.space.size * n_labels + self.encoder.n_linear_weights(n_labels)

    def _chains(self, rows: Rows, starts: Indices) -> Chains:
        beam = min(self.settings["beam"], 2**62)
        return Chains(*rows, starts, len(self.labels), self.encoder.order, beam)

    def _oracle(
        self, rows: Rows, starts: Indices, truth: Codes, rule: Violation, threads: int
    ) -> ChainOracle:
        zero_one = self.settings["loss"] == "zero-one"
        self._require_lattice(starts, threads, not zero_one and rule != Violation())
        return ChainOracle(self._chains(rows, starts), truth, zero_one, rule)

    def tag(
        self, tokens: Tokens, starts: Indices, w: Floats, pool: Pool, penalty: Floats | None
    ) -> Coded:
        self._require_lattice(starts, pool.threads, counting=False)
        nodes, edges = self.encoder.rows(tokens, starts, pool)
        nodes, w = self.space.linearise(nodes, w, len(self.labels), pool)
        rows = Rows(nodes, edges)
        codes = np.empty(len(tokens), np.int32)
        n = len(starts) - 1

        def tag(chains: Chains, first: int) -> None:
            chains.predict(w, first, min(first + SEQUENCES_A_CALL, n), codes, penalty)

        firsts = range(0, n, SEQUENCES_A_CALL)
        workers = [self._chains(rows, starts) for _ in range(min(pool.threads, len(firsts) or 1))]
        pool.share(tag, workers, firsts)
        return self.labels.decode(codes)

    def _require_lattice(self, starts: Indices, threads: int, counting: bool) -> None:
        n_labels, beam = len(self.labels), self.settings["beam"]
        lengths = np.sort(np.diff(starts))[-threads:].tolist() or [0]
        states = n_labels ** max(self.encoder.order, 1)
        per_token = n_labels + (n_labels**2 if self.encoder.edges is not None else 0)
        needed = 0
        for length in lengths:
            cells = states * (length + 2 if counting else 2)
            needed += length * (per_token + (4 * min(beam, cells) if beam else cells))
        require_memory(
            needed,
            f"searching a sequence of {counted(lengths[-1], 'token')}",
            "Use --beam, lower --transition-order, or split the sequence."
            + (" Slack rescaling and squared slacks are quadratic in its length." * counting),
        )


def _find_scheme(labels: Labels, truth: Codes, starts: Indices) -> str | None:
    if not are_chunk_tags(labels.names):
        return None
    scheme, fault_rate = ChunkTags(labels.names).best_scheme(truth, starts)
    return scheme if fault_rate <= MAX_FAULT_RATE else None


def _labels_among(tokens: Tokens, labels: Labels) -> list[str]:
    if not isinstance(tokens, Coded):
        return []
    inputs = Coded(tokens.codes.ravel(), tokens.names).compacted().names
    return sorted({str(name) for name in labels.names}.intersection(inputs))
