"""A label for each token of a sequence, scaled as in SVM-hmm (Altun et al. 2003)."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.labels import Label, Labels
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import MEAN_LOSS, Capability, Decoding, Purpose
from svmstruct_py.core.sparse_vector import W, Weights, joined
from svmstruct_py.core.statistics import (
    Counts,
    Distinct,
    Fitting,
    Same,
    typical_weight,
    variance_of,
)
from svmstruct_py.core.task import CountTask, Factors, LikelihoodTask, Task
from svmstruct_py.core.weights import WeightBlock, label_names
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.chain.likelihood import ChainLikelihood, PartialLikelihood
from svmstruct_py.cython_ext.inference.chain.oracle import ChainOracle, Chains
from svmstruct_py.cython_ext.solvers.sweep import Sweep
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.resources.cost_matrix import read_cost_matrix
from svmstruct_py.features.builtin import hmm_templates
from svmstruct_py.features.counting import LAPLACE, require_counts
from svmstruct_py.features.kernels.spaces import (
    KernelSpace,
    Space,
    embedded,
    learn_space,
    restore_space,
    used_rows,
)
from svmstruct_py.features.scaling import Scaling
from svmstruct_py.metrics.chunk_tags import (
    MAX_FAULT_RATE,
    SCHEMES,
    ChunkTags,
    chunk_tags_of,
    tag_pairs,
)
from svmstruct_py.problems.base import CompiledProblem, as_mapping, require_linear, with_mean_cost
from svmstruct_py.problems.sequence import weights
from svmstruct_py.problems.sequence.annotation import (
    are_known,
    count_open,
    given_tags,
    is_partial,
    settled_by,
)
from svmstruct_py.problems.sequence.corpus import Corpus, Tokens, corpus_in_memory, tokens_in_memory
from svmstruct_py.problems.sequence.costs import in_steps, typical_cost
from svmstruct_py.problems.sequence.decoder import Decoder
from svmstruct_py.problems.sequence.encoders import Encoder, Rows, learn_encoder, with_markers
from svmstruct_py.problems.sequence.files import blaming_line, read_corpus
from svmstruct_py.problems.sequence.finding import dialect_of, find_layout, format_of, locate
from svmstruct_py.problems.sequence.hmm import hmm_weights
from svmstruct_py.problems.sequence.layout import WITH_FEATURES, Layout
from svmstruct_py.problems.sequence.options import OPTIONS, check_options
from svmstruct_py.problems.sequence.partial import (
    LatentTags,
    Sets,
    described,
    refusal,
    require_support,
)
from svmstruct_py.problems.sequence.restrictions import Restrictions
from svmstruct_py.problems.sequence.scoring import Scorer
from svmstruct_py.problems.sequence.screening import (
    refuse_copied_label,
    refuse_table,
    warn_of_strays,
)
from svmstruct_py.problems.sequence.tagger import Tagger, require_lattice

log = logging.getLogger(__name__)

STRENGTH, CRF_STRENGTH = 6.0, 100.0
# The layout, the tags, and how many sequences, tokens, and open labels of each kind there are.
Statistics = tuple[Same, Distinct, int, int, Indices]


class SequenceProblem(CompiledProblem[Sequence[Any], Sequence[Label]]):
    """An input is a list of tokens: words, tuples of columns, {id: value} or dense vectors.

    It may also be a raw text, whose output is spans.
    """

    name = "sequence"
    outside_objective = CompiledProblem.outside_objective | {
        "ill_formed",
        "strict",
        "style",
        "text",
        "annotation",
    }
    options = OPTIONS
    decodings = ("n_best", "allowed_tags", "confidence")

    layout: Layout
    labels: Labels
    encoder: Encoder
    space: Space
    scheme: str | None
    labels_in_inputs: list[str]
    costs: Floats | None = None
    _tags_read: Sequence[Label] = ()  # in the training file, for reading the validation file

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        check_options(self.settings)

    def read(self, source: Source, pool: Pool) -> Corpus:
        corpus = self.read_shard(source, source, pool)
        self.layout, self._tags_read = corpus.layout, given_tags(corpus.labels.names)
        return corpus

    def read_validation(self, source: Source, pool: Pool) -> Corpus:
        corpus, lines = self._screened(source, self._layout_of(source), pool, is_whole=True)
        corpus = corpus.annotated(self.settings["annotation"], self._tags or self._tags_read)
        warn_of_strays(source, corpus.labels, lines)
        return corpus

    def read_shard(self, source: Source, start: Source, pool: Pool) -> Corpus:
        layout = find_layout(start, self.settings)
        corpus, lines = self._screened(source, layout, pool, source is start)
        corpus = corpus.annotated(self.settings["annotation"], (), source, lines)
        warn_of_strays(source, corpus.labels, lines)
        return corpus

    def _layout_of(self, source: Source) -> Layout:
        """Judge another labelled file by the training file, if there was one."""
        return find_layout(source, self.settings, getattr(self, "layout", None))

    def _screened(
        self, source: Source, layout: Layout, pool: Pool, is_whole: bool
    ) -> tuple[Corpus, Indices]:
        corpus, lines = read_corpus(source, layout, pool)
        is_one_sequence, tokens = is_whole and len(corpus) == 1, corpus.tokens
        with blaming_line(source, lines[0]):
            is_meant = (
                layout.format != "conll" or self.settings["format"] or self.settings["template"]
            )
            if isinstance(tokens, Coded) and not is_meant:
                refuse_table(tokens, corpus.labels, is_one_sequence)
            if not self.settings["input_columns"]:
                refuse_copied_label(tokens, corpus.labels, layout.titles(layout.inputs))
        return corpus, lines

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        format_ = format_of(source, self.settings) if training else self.layout.format
        if format_ in WITH_FEATURES:
            return boundaries.qid_runs() if format_ == "svmhmm" else boundaries.paragraphs()
        if training:
            return dialect_of(source, format_, self.settings).example_starts()
        return locate(source, self.layout, self.labels, self.settings["text"])[0].example_starts()

    def dataset(self, examples: Examples) -> Corpus:
        if isinstance(examples, Corpus):
            return examples
        corpus = corpus_in_memory(examples)
        refuse_copied_label(corpus.tokens, corpus.labels)
        return corpus.annotated(self.settings["annotation"])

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
        require_memory(
            self.size_psi + len(self.labels) ** 2,
            f"the weights of {labels}",
            Message(
                "Raise {min_count}, or lower {transition_order} or {emission_order}. "
                "Check too that the labels are in the last column, or in {label_column}."
            ),
        )
        if purpose.capability is not Capability.COUNTS:
            self.scale = replace(self.scale, loss=typical_cost(self._losses()))
        encoder, self.exact = self.encoder, not self.settings["beam"]
        n_features = sum(len(part or ()) for part in (encoder.nodes, encoder.edges, encoder.dense))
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

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        return self._scorer(layout := self._layout_of(gold)).files(gold, predictions, layout)

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        return self._scorer(getattr(self, "layout", None)).outputs(gold, predicted)

    def _scorer(self, layout: Layout | None) -> Scorer:
        return Scorer(self.settings, self._tags, layout is not None and layout.format == "svmhmm")

    @property
    def _tags(self) -> Sequence[Label]:
        return self.labels.names if hasattr(self, "labels") else ()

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

    @property
    def label_column(self) -> tuple[int, int]:
        return self.layout.label, self.layout.width

    @property
    def measure(self) -> str:
        if self.costs is not None:
            return MEAN_LOSS
        if self.settings["loss"] != "hamming":
            return "sequence_accuracy"
        return "f1" if self.scheme else "accuracy"

    def check_examples(self, examples: Examples, w: Floats) -> None:
        corpus = examples if isinstance(examples, Corpus) else corpus_in_memory(examples)
        if len(corpus.layout.inputs) == len(self.layout.inputs):
            self.check_inputs(corpus.tokens, corpus.starts, w)

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        corpus = examples
        if not isinstance(corpus, Corpus):
            corpus = corpus_in_memory(corpus).annotated(self.settings["annotation"], self._tags)
        if len(corpus.layout.inputs) != len(self.layout.inputs):
            raise InputError("the validation data has other columns than the training data.")
        found = self.tag(corpus.tokens, corpus.starts, w, pool, self.penalty)
        evaluation = self._scorer(self.layout).coded(corpus.labels, found, corpus.starts)
        if self.scheme:  # a fold may have no chunk at all
            evaluation.measures.setdefault("f1", 0.0)
        truth = settled_by(corpus.labels, found)[0]
        return with_mean_cost(evaluation, self.costs, self.labels, truth, found)

    def weight_blocks(self) -> list[WeightBlock]:
        return weights.weight_blocks(self.encoder, self.space, label_names(self.labels))

    def transferable(self, old: "SequenceProblem", block: str) -> bool:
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

    def tag(
        self, tokens: Tokens, starts: Indices, w: Floats, pool: Pool, penalty: Floats | None
    ) -> Coded:
        decoder = self._decoder(w, pool, Decoding(), penalty)
        return self.labels.decode(decoder.tag(tokens, starts).codes)

    def tagger(
        self, tokens: Tokens, starts: Indices, w: Floats, pool: Pool, summing: bool
    ) -> Tagger:
        return self._decoder(w, pool, Decoding(marginals=summing), None).tagger(tokens, starts)

    def _decoder(
        self, w: Weights, pool: Pool, decoding: Decoding, penalty: Floats | None
    ) -> Decoder:
        model = self.layout, self.labels, self.encoder, self.space, self.costs
        restrictions = Restrictions(self.labels, self.scheme, penalty)
        return Decoder(*model, restrictions, self.settings["beam"], w, pool, decoding)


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
