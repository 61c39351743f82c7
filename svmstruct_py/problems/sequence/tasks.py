"""Fitting a tagger's labels and features to training data, and stating each learner's task."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.labels import Label, Labels
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.core.statistics import (
    Counts,
    Distinct,
    Fitting,
    Same,
    typical_weight,
    variance_of,
)
from svmstruct_py.core.task import CountTask, Factors, LikelihoodTask, Task
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.cython_ext.inference.chain.likelihood import ChainLikelihood, PartialLikelihood
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.resources.cost_matrix import read_cost_matrix
from svmstruct_py.features.builtin import hmm_templates
from svmstruct_py.features.counting import LAPLACE, require_counts
from svmstruct_py.features.kernels.spaces import Space, embedded, learn_space
from svmstruct_py.metrics.chunk_tags import MAX_FAULT_RATE, chunk_tags_of, tag_pairs
from svmstruct_py.problems.base import require_linear
from svmstruct_py.problems.sequence.annotation import are_known, count_open, given_tags, is_partial
from svmstruct_py.problems.sequence.corpus import Tokens
from svmstruct_py.problems.sequence.costs import typical_cost
from svmstruct_py.problems.sequence.encoders import Rows, learn_encoder, with_markers
from svmstruct_py.problems.sequence.hmm import hmm_weights
from svmstruct_py.problems.sequence.partial import (
    LatentTags,
    Sets,
    described,
    refusal,
    require_support,
)
from svmstruct_py.problems.sequence.tagger import require_lattice
from svmstruct_py.problems.sequence.trained import TrainedSequences

STRENGTH, CRF_STRENGTH = 6.0, 100.0
# The layout, the tags, and how many sequences, tokens, and open labels of each kind there are.
Statistics = tuple[Same, Distinct, int, int, Indices]


class SequenceTasks(TrainedSequences):
    """The part of SequenceProblem that training calls."""

    def statistics(self, data: TrainingData) -> Statistics:
        corpus, labels = data.examples, data.examples.labels
        tags = Distinct(given_tags(labels.names))
        return Same(corpus.layout), tags, len(corpus), len(labels), count_open(labels)

    def fit(self, statistics: Statistics, purpose: Purpose) -> Fitting[None]:
        require_linear(self.settings, purpose)
        (self.layout,), names, n_sequences, n_tokens, n_open = statistics
        if n_open.any():
            require_support(self.settings, purpose, n_tokens - n_open[0])
        yield from self._fit_labels(names)
        yield from (
            self._fit_hmm()
            if purpose.capability is Capability.COUNTS
            else self._fit_features(purpose.seed)
        )
        self.size_psi, labels = self._size(), counted(len(self.labels), "label")
        encoder, self.exact = self.encoder, not self.settings["beam"]
        n_features = sum(len(part or ()) for part in (encoder.nodes, encoder.edges, encoder.dense))
        is_sparse = purpose.sparse and self.takes_sparse_weights and not n_open.any()
        n_transitions = len(self.labels) ** (max(encoder.order, 1) + 1)
        require_memory(
            (n_features if is_sparse else self.size_psi) + n_transitions,
            f"the weights of {labels}",
            Message(
                "Raise {min_count}, or lower {transition_order} or {emission_order}. "
                "Check too that the labels are in the last column, or in {label_column}."
            ),
        )
        if purpose.capability is not Capability.COUNTS:
            self.scale = replace(self.scale, loss=typical_cost(self._losses()))
        counts = [
            counted(n_sequences, "sequence"),
            counted(n_tokens, "token"),
            labels + (f" in {self.scheme}" if self.scheme else ""),
            counted(n_features, "feature"),
        ]
        lines = ", ".join(counts), self.layout.description, described(*n_open)
        self.summary = "\n".join(filter(None, lines))

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        if (sets := self._sets(data)) is None:
            return self._bound(data, rule, self._truth(data))[0]
        task, rows = self._bound(data, rule, sets.guess)
        starts, search = data.examples.starts, (self.encoder.order, self._beam)
        whole = replace(task, costs=sets.costs(task.costs, starts), structure=None)
        losses = sets.losses(self._losses())
        return LatentTags(whole, rows, starts, *search, sets, losses, data.pool).first_task()

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        sets = self._sets(data)
        task = self._bound(data, Violation(), sets.guess if sets else self._truth(data))[0]
        assert task.factors is not None
        require_lattice(self.encoder, len(self.labels), data.examples.starts, data.pool.threads)
        (chains, truth, _), support = task.factors, self.settings["support"]
        scale = replace(self.scale, loss=1.0, strength=CRF_STRENGTH)
        if sets:
            likelihood = PartialLikelihood(chains, truth, sets.codes, sets.allowed)
            costs = sets.costs(task.costs, data.examples.starts)
            return LikelihoodTask(likelihood, costs, scale, support, convex=False)
        return LikelihoodTask(ChainLikelihood(chains, truth), task.costs, scale, support)

    def bind_counts(self, data: TrainingData) -> CountTask:
        corpus, encoder = data.examples, replace(self.encoder, marked=False)
        require_counts(nodes := encoder.training_rows(data).nodes, corpus.lines, corpus.costs)
        events = with_markers(nodes, corpus.starts), corpus.starts, self._truth(data), corpus.costs
        has_kinds = not self.settings["template"]
        return CountTask(lambda added: hmm_weights(encoder, *events, added or LAPLACE, has_kinds))

    def _fit_labels(self, names: Iterable[Label]) -> Fitting[None]:
        self.labels = labels = Labels(names, numeric=self.layout.format == "svmhmm")
        labels.warn_if_alone()
        pairs, in_inputs = yield lambda data: (
            tag_pairs(self._truth(data), data.examples.starts, len(labels)),
            _labels_among(data.examples.tokens, labels),
        )
        self.scheme, self.labels_in_inputs = _find_scheme(labels, pairs), sorted(in_inputs)
        if path := self.settings["cost_matrix"]:
            self.costs = read_cost_matrix(Source(path), list(map(str, labels.names)))

    def _fit_features(self, seed: int) -> Fitting[None]:
        self.encoder = encoder = yield from learn_encoder(self.settings)
        self.space, variance = yield from learn_space(
            lambda data: encoder.training_rows(data).nodes,
            encoder.n_nodes,
            self.settings,
            seed,
            costs=lambda data: data.examples.token_costs,
        )

        def edges(data: TrainingData) -> FeatureRows:
            rows = encoder.training_rows(data).edges
            assert rows is not None
            return rows

        if encoder.edges is not None:
            variance += 2 * (yield from variance_of(edges))
        self.scale = Scale(1.0, 2 * variance, STRENGTH, cost=(yield from typical_weight()))

    def _fit_hmm(self) -> Fitting[None]:
        encoder = yield from learn_encoder(self.settings, hmm_templates)
        if encoder.dense is not None:
            raise UsageError(
                Message("{method:generative} counts features, so it takes no vectors.")
            )
        if encoder.edges is not None:
            raise UsageError(
                Message(
                    "an HMM emits from one label, so it takes neither B lines with "
                    "macros nor {emission_order:1}."
                )
            )
        self.encoder = replace(encoder, marked=True)
        self.space = Space(self.encoder.n_nodes)

    def _bound(self, data: TrainingData, rule: Violation, truth: Codes) -> tuple[Task, Rows]:
        rows, starts = self.encoder.training_rows(data), data.examples.starts
        embedding = embedded(self.space, rows.nodes, self.settings, data)
        rows = rows._replace(nodes=embedding.rows)
        factors = Factors(self._chains(rows, starts), truth, self._losses())
        task = Task(
            self._oracle(rows, starts, truth, rule, data.pool.threads),
            data.examples.costs,
            self.scale,
            "exact" if self.exact else "estimate",
            embedding.kernel(len(self.labels), starts),
            structure=factors if self.settings["loss"] == "hamming" else None,
        )
        return task, rows

    def _truth(self, data: TrainingData) -> Codes:
        """An open label has the code -1."""
        labels = data.examples.labels
        return data.encoded(
            self.labels, lambda: np.where(are_known(labels), self.labels.encode(labels), -1)
        )

    def _sets(self, data: TrainingData) -> Sets | None:
        if not is_partial(data.examples.labels):
            return None
        if not data.is_whole:
            raise refusal("cannot be trained in shards")
        return Sets.of(data.examples, self.labels)


def _find_scheme(labels: Labels, pairs: Counts) -> str | None:
    tags = chunk_tags_of(labels.names, pairs)
    if tags is None or not (tags.has_marks and tags.kind_names):
        return None
    scheme, fault_rate = tags.best_scheme(pairs)
    return scheme if fault_rate <= MAX_FAULT_RATE else None


def _labels_among(tokens: Tokens, labels: Labels) -> Distinct:
    if not isinstance(tokens, Coded):
        return Distinct()
    inputs = Coded(tokens.codes.ravel(), tokens.names).compacted().names
    return Distinct({str(name) for name in labels.names}.intersection(inputs))
