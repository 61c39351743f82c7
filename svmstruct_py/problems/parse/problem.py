"""Weighted grammars (Tsochantaridis et al. 2005), with span features (Hall et al. 2014)."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from svmstruct_py.core.dataset import Examples, TrainingData
from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.evaluation import Evaluation
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Decoding, Purpose
from svmstruct_py.core.statistics import Fitting, Greatest, Mean
from svmstruct_py.core.task import CountTask, LikelihoodTask, Task
from svmstruct_py.core.weights import WeightBlock
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.tree.likelihood import ParseLikelihood
from svmstruct_py.cython_ext.inference.tree.oracle import ParseOracle
from svmstruct_py.cython_ext.inference.tree.parses import Parses
from svmstruct_py.data_formats.datasets.n_best import format_prefixed
from svmstruct_py.data_formats.datasets.trees import Tree, format_tree, has_trees, parse_tree
from svmstruct_py.data_formats.errors import Message, counted, option
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.shards import Joined, Piece
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.resources.span_template import SpanTemplate, parse_span_templates
from svmstruct_py.features import builtin
from svmstruct_py.metrics.brackets import score_trees
from svmstruct_py.problems.base import CompiledProblem, as_mapping
from svmstruct_py.problems.n_best import ListLimit
from svmstruct_py.problems.parse import files, options, weights
from svmstruct_py.problems.parse.encoder import Encoder
from svmstruct_py.problems.parse.lexicon import Lexicon
from svmstruct_py.problems.parse.lists import ListParser
from svmstruct_py.problems.parse.marginals import ProbableParser
from svmstruct_py.problems.parse.parser import Parser
from svmstruct_py.problems.parse.rules import Binariser, Rules, Step, by_tags
from svmstruct_py.problems.parse.spans import Sentences

log = logging.getLogger(__name__)

STRENGTH, CRF_STRENGTH, SMOOTHING = 5.0, 50.0, 0.1
SHORT = 15


class ParseProblem(CompiledProblem[Sequence[tuple[str, str]], str]):
    """An input is a list of (word, tag), and an output a bracketed string."""

    name = "parse"
    outside_objective = CompiledProblem.outside_objective | {"up_to"}
    greater_is_better: ClassVar[Mapping[str, bool]] = dict.fromkeys(
        ["crossing_brackets", "fallback_trees", "failed_parses"], False
    )
    options = options.OPTIONS
    decodings = ("n_best",)

    encoder: Encoder
    is_as_released = False

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        options.check_options(self.settings)
        self.binariser = Binariser(self.settings["horizontal"], self.settings["parent_annotation"])

    def read(self, source: Source, pool: Pool) -> files.Treebank:
        treebank = self.read_shard(source, source, pool)
        self._warn_of_left_out(*treebank.left_out)
        return files.Treebank(treebank.trees)

    def read_shard(self, source: Source, start: Source, pool: Pool) -> files.Treebank:
        return self._usable(files.read_treebank(source))

    def reads_folder(self, folder: Source) -> bool:
        return True

    def select_files(self, folder: Joined) -> Sequence[Piece]:
        return folder.keeping(has_trees)

    def example_starts(self, source: Source, training: bool) -> boundaries.Finder:
        return files.sentence_starts(source)

    def coupling(self) -> str | None:
        return (
            None if self.settings["kernel"] == "linear" else "a kernel over spans compares them all"
        )

    def dataset(self, examples: Examples) -> files.Treebank:
        if isinstance(examples, files.Treebank):
            return examples
        return self._usable([files.tree_in_memory(*each) for each in examples])

    def statistics(self, data: TrainingData) -> tuple[Any, ...]:
        trees = data.examples.trees
        lengths, brackets = [len(t.words) for t in trees], Mean.of([len(t.brackets) for t in trees])
        longest, used = Greatest(max(lengths, default=0)), Rules.used(self._steps(data))
        return data.examples.left_out, sum(lengths), longest, brackets, used

    def fit(self, statistics: tuple[Any, ...], purpose: Purpose) -> Fitting[None]:
        left_out, n_words, (longest,), brackets, used = statistics
        own, is_counted = self.settings, purpose.capability is Capability.COUNTS
        has_spans = own["features"] == "spans" or own["template"] or own["min_count"] > 1
        has_kernel, loss = own["kernel"] != "linear", own["loss"]
        if is_counted and (has_spans or has_kernel):
            raise UsageError(
                Message(
                    "{method:generative} has rules alone, so no spans, {template}, "
                    "{min_count} or {kernel}."
                )
            )
        templates = [] if is_counted else self._templates()
        self._warn_of_left_out(*left_out)
        if not brackets.n:
            raise InputError("there are no examples.")
        if has_kernel and all(template.on_rules for template in templates):
            raise UsageError(
                Message("a kernel compares the features of U lines, and {template} has none.")
            )
        rules = Rules(sorted(used[0]) if self.is_as_released else by_tags(used[0]), used[1])
        lexicon = yield from Lexicon.learn(lambda data: _sentences(data).tokens, rules.tags)
        self.encoder = Encoder(rules, lexicon, templates, own["retag"], has_kernel)
        yield self._number_steps
        if not is_counted:
            squared_norm = yield from self.encoder.learn(_sentences, self._nodes, own, purpose.seed)
            typical = 1 / max(2 * brackets.value, 1) if loss == "f1" else 1.0
            self.scale = Scale(typical, squared_norm, STRENGTH)
        if (loss != "brackets" or purpose.rule != Violation()) and longest > SHORT:
            log.warning(
                "%s",
                Message(
                    "this loss or rescaling is slow beyond {:.0f} words, and a sentence has "
                    "{:.0f}. {max_length} leaves out long ones.",
                    SHORT,
                    longest,
                ),
            )
        self.size_psi, self.summary = sum(self.encoder.sizes()), self._summary(brackets.n, n_words)

    def number_as_released(self) -> None:
        self.is_as_released = True

    def bind_oracle(self, data: TrainingData, rule: Violation) -> Task:
        oracle = ParseOracle(*self._derivations(data), self.settings["loss"], rule)
        return Task(oracle, np.ones(len(data.examples)), self.scale)

    def bind_likelihood(self, data: TrainingData) -> LikelihoodTask:
        likelihood, costs = ParseLikelihood(*self._derivations(data)), np.ones(len(data.examples))
        scale = Scale(1.0, self.scale.squared_norm, CRF_STRENGTH)
        return LikelihoodTask(likelihood, costs, scale, self.settings["support"])

    def bind_counts(self, data: TrainingData) -> CountTask:
        """The PCFG by maximum likelihood, with the same amount added to every count."""
        nodes, tokens = self._nodes(data), _sentences(data).tokens

        def log_probabilities(smoothing: float | None) -> Floats:
            phrasal = self.encoder.rules.log_probabilities(nodes, smoothing or SMOOTHING)
            lexical = self.encoder.lexicon.log_probabilities(tokens, smoothing or SMOOTHING)
            return np.concatenate([phrasal, lexical])

        return CountTask(log_probabilities)

    def compact(self, w: Floats) -> Floats:
        self.size_psi = len(w := self.encoder.compact(w))
        return w

    def predict(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return _parse(self._parser(w, pool, Decoding()), inputs)

    def predict_least_loss(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        return _parse(self._parser(w, pool, Decoding(least_loss=True)), inputs)

    def marginals(self, inputs: Iterable[Any], w: Floats, pool: Pool) -> list[Any]:
        parser = ProbableParser(self.encoder, w, self.settings["max_length"], pool, keeps=True)
        return [parser.marginals.get(place, {}) for place in range(len(_parse(parser, inputs)))]

    def n_best(self, inputs: Iterable[Any], w: Floats, pool: Pool, k: int) -> list[Any]:
        parser = self._parser(w, pool, Decoding(n_best=k))
        assert isinstance(parser, ListParser)
        return list(parser.n_best(list(map(files.tagged, inputs))))

    def write(self, source: Source, w: Floats, pool: Pool, decoding: Decoding) -> Iterator[bytes]:
        parser, tags = self._parser(w, pool, decoding), self.encoder.rules.tags
        for batch in files.read_sentences(source, tags, self.settings["tag_column"]):
            if isinstance(parser, ListParser):
                yield from map(format_prefixed, parser.n_best(batch))
            else:
                yield "".join(f"{format_tree(tree)}\n" for tree in parser.parse(batch)).encode()
        parser.warn(source.name)

    def evaluate_sources(self, gold: Source, predictions: Source) -> Evaluation:
        truths = files.read_treebank(gold)
        found = files.read_predictions(predictions, truths, gold.name)
        limit = self.settings["up_to"] or np.inf
        pairs = [
            pair for pair in zip(truths, found, strict=True) if 0 < len(pair[0].words) <= limit
        ]
        if not pairs:
            raise gold.error(None, "no sentence is left to score.", Message("Raise {up_to}."))
        if not any(tree.words for _, tree in pairs):
            raise predictions.error(None, "every parse failed, so there is nothing to score.")
        return score_trees(*zip(*pairs, strict=True))

    def evaluate_outputs(self, gold: Sequence[Any], predicted: Sequence[Any]) -> Evaluation:
        pairs = list(zip(map(parse_tree, gold), map(parse_tree, predicted), strict=True))
        for number, (truth, found) in enumerate(pairs, 1):
            if len(found.words) != len(truth.words):
                sizes = counted(len(found.words), "word"), len(truth.words)
                raise InputError("predicted tree {} has {}, and not {:,}.".format(number, *sizes))
        limit = self.settings["up_to"] or np.inf
        if not (pairs := [pair for pair in pairs if len(pair[0].words) <= limit]):
            raise InputError("no sentence is left to score.", hint=Message("Raise {up_to}."))
        return score_trees(*zip(*pairs, strict=True))

    def psi(self, x: Sequence[tuple[str, str]], y: str) -> dict[int, float]:
        parses, nodes = self._derivation(x, y)
        return as_mapping(*parses.psi(0, nodes))

    def loss(self, y: str, candidate: str) -> float:
        truth, found = (Counter(parse_tree(tree).brackets) for tree in (y, candidate))
        errors = (truth - found).total() + (found - truth).total()
        if self.settings["loss"] == "f1":
            return errors / max(truth.total() + found.total(), 1)
        return float(errors if self.settings["loss"] == "brackets" else errors > 0)

    def classify(self, x: Sequence[tuple[str, str]], w: Floats) -> str:
        return str(self.predict([x], w, Pool(1))[0])

    def find_most_violated_constraint_general(
        self, x: Sequence[tuple[str, str]], y: str, w: Floats, violation: Violation
    ) -> str:
        oracle = ParseOracle(*self._derivation(x, y), self.settings["loss"], violation)
        return format_tree(self.encoder.restore(files.tagged(x), oracle.find(0, w)))

    @property
    def measure(self) -> str:
        return "exact_match" if self.settings["loss"] == "zero-one" else "f1"

    def score(self, examples: Examples, w: Floats, pool: Pool) -> Evaluation:
        inputs, gold = zip(*examples, strict=True)
        found = self.predict(inputs, w, pool)
        return score_trees(list(map(parse_tree, gold)), list(map(parse_tree, found)))

    def weight_blocks(self) -> list[WeightBlock]:
        return weights.weight_blocks(self.encoder)

    def get_state(self) -> dict[str, Any]:
        return self.encoder.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.encoder = Encoder.from_state(state, self.settings["retag"])
        if self.size_psi != sum(self.encoder.sizes()):
            raise ValueError("the weights do not fit the grammar")

    def _templates(self) -> list[SpanTemplate]:
        if path := self.settings["template"]:
            return parse_span_templates(Source(path).lines(), path)
        lines = enumerate(builtin.SPANS.splitlines())
        return [] if self.settings["features"] == "rules" else parse_span_templates(lines, "")

    def _usable(self, trees: Sequence[Tree]) -> files.Treebank:
        limit = self.settings["max_length"]
        n_long = sum(len(tree.words) > limit for tree in trees)
        left_out = n_long, sum(not tree.words for tree in trees)
        return files.Treebank([tree for tree in trees if 0 < len(tree.words) <= limit], left_out)

    def _warn_of_left_out(self, n_long: int, n_empty: int) -> None:
        if n_empty:
            log.warning(
                "left out %s with no words, such as failed parses.", counted(n_empty, "tree")
            )
        if n_long:
            limit = option("max_length", self.settings["max_length"])
            log.warning("left out %s longer than %s.", counted(n_long, "sentence"), limit)

    def _steps(self, data: TrainingData) -> list[Step]:
        trees, steps = data.examples.trees, self.binariser.steps
        return data.encoded("steps", lambda: [step for tree in trees for step in steps(tree)])

    def _number_steps(self, data: TrainingData) -> None:
        """Free the steps, which are Python objects, before the features take their memory."""
        self._nodes(data)

    def _nodes(self, data: TrainingData) -> Codes:
        rules = self.encoder.rules
        return data.encoded(rules, lambda: rules.nodes(self._steps(data)), instead_of="steps")

    def _derivations(self, data: TrainingData) -> tuple[Parses, Codes]:
        parses = self.encoder.training_parses(data, sentences := _sentences(data), self.settings)
        return parses, self.encoder.number_tags(sentences, self._nodes(data))

    def _summary(self, n_trees: int, n_words: int) -> str:
        encoder = self.encoder
        counts = [
            counted(n_trees, "tree"),
            counted(n_words, "word"),
            counted(encoder.rules.grammar.n_rules, "binary rule"),
            counted(encoder.rules.grammar.n_real_chains, "unary chain"),
        ]
        n_features = len(encoder.for_labels) + len(encoder.for_rules)
        return ", ".join(counts + [counted(n_features, "span feature")] * (n_features > 0))

    def _derivation(self, x: Sequence[tuple[str, str]], y: str) -> tuple[Parses, Codes]:
        sentences = files.as_sentences([files.tagged(x)])
        nodes = self.encoder.rules.nodes(self.binariser.steps(files.tree_in_memory(x, y)))
        return self.encoder.parses(sentences, Pool(1)), self.encoder.number_tags(sentences, nodes)

    def _parser(self, w: Floats, pool: Pool, decoding: Decoding) -> Parser:
        common = self.encoder, w, self.settings["max_length"], pool
        if decoding.n_best:
            return ListParser(*common, limit=ListLimit(decoding.n_best, pool.threads))
        if decoding.needs_probabilities:
            return ProbableParser(*common, decoding=decoding)
        return Parser(*common)


def _sentences(data: TrainingData) -> Sentences:
    return data.encoded("sentences", lambda: files.as_sentences(data.examples.trees))


def _parse(parser: Parser, inputs: Iterable[Any]) -> list[str]:
    return list(map(format_tree, parser.parse(list(map(files.tagged, inputs)))))
