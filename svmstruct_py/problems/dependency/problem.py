"""Labelled dependency trees, by a search for spanning trees (McDonald et al. 2005)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, Message, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Capability, Decoding, Purpose
from svmstruct_py.core.statistics import Fitting, Gathered
from svmstruct_py.core.task import Hints, Inference, LikelihoodTask, Task
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.inference.dependency.oracle import TreeLikelihood, TreeOracle
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.metrics.attachments import score_attachments
from svmstruct_py.problems.base import as_mapping, require_plain_rule
from svmstruct_py.problems.dependency import files, options, weights
from svmstruct_py.problems.dependency.candidates import Candidates, Sentences
from svmstruct_py.problems.dependency.encoder import Encoder, TrainingSet
from svmstruct_py.problems.dependency.parser import Decoder
from svmstruct_py.problems.dependency.stages import rounded
from svmstruct_py.problems.dependency.treebank import (
    Treebank,
    arcs_in_memory,
    treebank_in_memory,
    words_in_memory,
)

Arcs = Sequence[tuple[int, str]]

STRENGTH, CRF_STRENGTH = 1.6, 20.0
# With a greater share of crossing arcs, the search allows them.
MOST_CROSSING = 0.01
# Accuracy has stopped rising when the gap is down to this much loss a word.
GAP_A_WORD = 0.01
SENTENCES_A_CALL = 64
SMALLER = Message("Lower {candidates}, or give {order:1}.")


class DependencyProblem(BatchProblem):
    """An input is a list of words, and an output has (head, relation) for each."""

    name = "dependency"
    options = options.OPTIONS
    greater_is_better: ClassVar[Mapping[str, bool]] = {
        "uas": True,
        "las": True,
        "exact_match": True,
    }

    encoder: Encoder
    scale: Scale
    epsilon: float
    arcs: list[list[str]]  # the kinds that `inspect` names

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        options.check_options(self.settings)

    def read(self, source: Source, pool: Pool) -> Treebank:
        return files.read_treebank(source)[0]

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        return files.sentence_starts(source)

    def dataset(self, examples: Examples) -> Treebank:
        return examples if isinstance(examples, Treebank) else treebank_in_memory(examples)

    def statistics(self, data: TrainingData) -> tuple[Treebank, Gathered]:
        """The stages need the whole treebank, which is small beside its features."""
        return data.examples, Gathered([len(data.examples)])

    def fit(self, statistics: tuple[Treebank, Gathered], purpose: Purpose) -> Fitting[None]:
        treebank, sizes = statistics
        require_plain_rule(purpose.rule, Message("{problem:dependency}"))
        crossing = treebank.crossing_share()
        settings = self._chosen(crossing, purpose)

        def learn(data: TrainingData) -> None:
            self.encoder, whole = Encoder.learn(treebank, settings, purpose, data.pool)
            first, n_sentences = data.first(sizes), len(whole.origins)
            data.encoded("training set", lambda: whole.part(first, first + len(data.examples)))
            self.epsilon = GAP_A_WORD * len(whole.sentences.table) / n_sentences
            squared_norm = 2.0 * sum(len(each.lines) for each in self.encoder.templates)
            self.scale = Scale(1.0, squared_norm, STRENGTH, cost=n_sentences / len(treebank))

        yield learn
        self.size_psi, self.arcs = 1 << self.encoder.bits, weights.seen_arcs(treebank)
        self.summary = (
            f"{counted(len(treebank), 'sentence')}, {counted(len(treebank.words), 'word')}, "
            f"{counted(len({*self.encoder.relations.names}), 'relation')}; "
            f"{100 * crossing:.1f}% of the arcs cross\n"
            f"Search: {settings['trees']} trees of order {settings['order']}, "
            f"over {'the arcs that pruning leaves' if self.encoder.pruner else 'all arcs'}"
        )

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        own, encoder = data.encoded("training set", _not_fitted), self.encoder
        oracle = self._oracle(own.sentences, own.candidates, data.pool)
        inference: Inference = "pruned" if encoder.pruner else "exact"
        if encoder.order == 2 and not encoder.projective:
            inference = "estimate"
        hints = Hints(epsilon=self.epsilon)
        return Task(oracle, np.ones(oracle.n_examples), self.scale, inference, hints=hints)

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        task, scale = (
            self.bind_oracle(data, Violation()),
            replace(self.scale, strength=CRF_STRENGTH),
        )
        assert isinstance(task.oracle, TreeOracle)
        is_pruned = self.encoder.pruner is not None
        return LikelihoodTask(TreeLikelihood(task.oracle), task.costs, scale, pruned=is_pruned)

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return self.decode(inputs, w, pool, Decoding())

    def decode(self, inputs: Iterable[Any], w: Floats, pool: Pool, decoding: Decoding) -> list[Any]:
        return Decoder(self.encoder, w, pool, decoding).parse(words_in_memory(inputs)).in_memory()

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        return files.classify(source, Decoder(self.encoder, w, pool, decoding))

    @property
    def measure(self) -> str:
        return "las"

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        truth = self.dataset(examples)
        return _scored(truth, Decoder(self.encoder, w, pool, Decoding()).parse(truth.words).trees)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        truth, found, lines = files.read_both(gold, predictions)
        return _scored(truth, found).at(lines)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        lengths = [len(tree) if isinstance(tree, Sized) else 0 for tree in gold]
        arcs = arcs_in_memory(gold, lengths), arcs_in_memory(predicted, lengths)
        return score_attachments(*arcs, offsets_of(lengths))

    def psi(self, x: Sequence[Any], y: Arcs) -> dict[int, float]:
        """An arc that pruning would drop is added to the candidates, as it is in training."""
        tree = treebank_in_memory([(x, y)])
        if (relations := self.encoder.relations.encode(tree)).min() < 0:
            raise InputError("the tree has a relation that training did not have in its place.")
        table = self.encoder.tagged(tree.words, Pool(1))[1]
        sentences = Sentences(table, tree.words.starts, tree.heads, relations)
        oracle = self._oracle(sentences, self.encoder.candidates(sentences), Pool(1))
        return as_mapping(*oracle.psi(0))

    def loss(self, y: Arcs, candidate: Arcs) -> float:
        return float(sum(tuple(a) != tuple(b) for a, b in zip(y, candidate, strict=True)))

    def compact(self, w: Floats) -> Floats:
        return rounded(w, np.float32)

    def weight_blocks(self) -> list[WeightBlock]:
        return weights.weight_blocks(self.size_psi)

    def derived_blocks(self, w: Floats, exported: bool) -> list[tuple[WeightBlock, Floats]]:
        return [weights.named_arcs(self.arcs, self.encoder.bits, w)] if self.arcs else []

    def get_state(self) -> dict[str, Any]:
        return self.encoder.get_state() | {"arcs": self.arcs}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.encoder = Encoder.from_state(state, self.size_psi)
        self.arcs = weights.arcs_from_state(state["arcs"])

    def _chosen(self, crossing: float, purpose: Purpose) -> dict[str, Any]:
        """Return the settings, with the order and the kind of tree that are left open."""
        usual = {"order": 2, "trees": "crossing" if crossing > MOST_CROSSING else "projective"}
        if is_summed := purpose.capability is Capability.LIKELIHOOD:
            usual = {"order": 1, "trees": "crossing"}
        chosen = {name: self.settings[name] or value for name, value in usual.items()}
        if is_summed and chosen != usual:
            text = (
                "{method:{}} sums over spanning trees, so it needs {order:1} and {trees:crossing}."
            )
            raise UsageError(Message(text, purpose.method))
        return self.settings | chosen

    def _oracle(self, sentences: Sentences, candidates: Candidates, pool: Pool) -> TreeOracle:
        forest = self.encoder.forest(sentences, candidates)
        starts = forest.row_starts()
        require_memory(int(starts[-1]), "the parts of the candidate trees", SMALLER)
        indptr = forest.measure_rows(starts[-1])
        require_memory(len(indptr) + int(indptr[-1]) // 2, "the features of those trees", SMALLER)
        indices, ends = np.empty(indptr[-1], np.int32), indptr[starts]
        cuts = [*range(0, forest.n_sentences, SENTENCES_A_CALL), forest.n_sentences]
        pool.share(
            lambda own, span: own.write_rows(*span, indices[ends[span[0]] : ends[span[1]]]),
            [forest, *(forest.fork() for _ in range(min(pool.threads, len(cuts) - 1) - 1))],
            pairwise(cuts),
        )
        rows = FeatureRows(indptr, indices, None, forest.size_psi)
        truth = candidates.rows_of(*sentences.truth)
        return TreeOracle(forest, rows, starts, truth)


def _not_fitted() -> TrainingSet:
    raise ValueError("the problem was fitted to other data")


def _scored(truth: Treebank, found: Treebank) -> Evaluation:
    arcs = (truth.heads, truth.relations), (found.heads, found.relations)
    return score_attachments(*arcs, truth.words.starts, truth.words.columns["form"])
