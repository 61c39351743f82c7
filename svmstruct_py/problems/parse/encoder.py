"""From sentences to the compiled parser's arguments, and the layout of w."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import Fitting, View
from svmstruct_py.cython_ext.api.rows import FeatureRows, check_range
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.tree.parses import Parses
from svmstruct_py.data_formats.datasets.trees import Tree
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.resources.span_template import SpanTemplate, parse_span_templates
from svmstruct_py.features.kernels.spaces import (
    Space,
    embedded,
    learn_space,
    restore_space,
    used_rows,
)
from svmstruct_py.problems.parse.lexicon import Lexicon
from svmstruct_py.problems.parse.rules import Rules
from svmstruct_py.problems.parse.spans import Places, Sentences, SpanFeatures

# A feature that pairs with rules has thousands of weights, so it must be this common.
RULE_FEATURE_COUNT = 30
SHRINK = Message("Lower {max_length} or {horizontal}, or raise {min_count}.")


@dataclass
class Encoder:
    rules: Rules
    lexicon: Lexicon
    templates: Sequence[SpanTemplate]
    retag: bool
    has_kernel: bool

    def __post_init__(self) -> None:
        self.for_labels = SpanFeatures(self.templates, on_rules=False, whole=self.has_kernel)
        self.for_rules = SpanFeatures(self.templates, on_rules=True, whole=False)
        self.space = Space(0)

    def sizes(self) -> tuple[int, int, int]:
        """Return those of the labels' table, of the rules', and of the plain weights."""
        grammar = self.rules.grammar
        return (
            self.space.size * 3 * grammar.n_labels,
            len(self.for_rules) * (grammar.n_rules + grammar.n_real_chains),
            grammar.n_rules + grammar.n_chains + len(self.lexicon),
        )

    def learn(
        self, sentences: View[Sentences], nodes: View[Codes], settings: Mapping[str, Any], seed: int
    ) -> Fitting[float]:
        """Return how far a wrong span moves Ψ, squared."""

        def true_spans(data: TrainingData) -> Places:
            own, (starts, ends) = sentences(data), nodes(data).T[:2]
            offsets = np.repeat(own.starts[:-1], 2 * own.lengths - 1)
            return own.places(offsets + starts, offsets + ends - 1)

        yield lambda data: self._require_memory(sentences(data), data.pool)
        min_count, squared_norm = settings["min_count"], 1.0 + len(self.templates)
        yield from self.for_labels.learn(sentences, true_spans, min_count)
        yield from self.for_rules.learn(sentences, true_spans, max(min_count, RULE_FEATURE_COUNT))
        self.space = Space(len(self.for_labels))
        if self.has_kernel:
            self.space, variance = yield from learn_space(
                lambda data: self._rows(data, sentences(data)), self.space.size, settings, seed
            )
            squared_norm = 1 + 2 * variance + sum(template.on_rules for template in self.templates)
        require_memory(sum(self.sizes()), "the weights", SHRINK)
        return squared_norm

    def training_parses(
        self, data: TrainingData, sentences: Sentences, settings: Mapping[str, Any]
    ) -> Parses:
        rows = embedded(self.space, self._rows(data, sentences), settings, data).rows
        return self._parses(sentences, rows, data.pool)

    def _rows(self, data: TrainingData, sentences: Sentences) -> FeatureRows:
        return data.encoded(self, lambda: self.for_labels.rows(sentences, data.pool))

    def parses(self, sentences: Sentences, pool: Pool, retag: bool = False) -> Parses:
        self._require_memory(sentences, pool)
        rows = self.for_labels.rows(sentences, pool)
        return self._parses(sentences, self.space.features(rows), pool, retag)

    def number_tags(self, sentences: Sentences, nodes: Codes) -> Codes:
        """Change each word's rule from its tag's symbol to its place among the candidates."""
        starts, symbols, _ = self.lexicon.candidates(sentences.tokens, self.retag)
        nodes, is_word = nodes.copy(), nodes[:, 2] == 0
        matches = np.flatnonzero(symbols == np.repeat(nodes[is_word, 3], np.diff(starts)))
        nodes[is_word, 3] = matches - starts[:-1] if len(matches) == len(starts) - 1 else -1
        return nodes

    def restore(self, sentence: Tree, nodes: Codes) -> Tree:
        tags = self.rules.found_tags(nodes) if self.retag else sentence.tags
        return Tree(sentence.words, tags, self.rules.brackets(nodes))

    def compact(self, w: Floats) -> Floats:
        grammar = self.rules.grammar
        if self.space.size:
            self.space, kept, w = self.space.compact(w, 3 * grammar.n_labels)
            if kept is not None:
                self.for_labels.keep(kept)
        on_labels, on_rules, rest = np.split(w, np.cumsum(self.sizes()[:2]))
        if len(on_rules):
            kept, on_rules = used_rows(on_rules, grammar.n_rules + grammar.n_real_chains)
            self.for_rules.keep(kept)
        return np.concatenate([on_labels, on_rules, rest])

    def get_state(self) -> dict[str, Any]:
        state = {"templates": [template.text for template in self.templates]}
        parts = self.for_labels.get_state("labels") | self.for_rules.get_state("rules")
        return (
            state
            | parts
            | self.rules.get_state()
            | self.lexicon.get_state()
            | self.space.get_state()
        )

    @classmethod
    def from_state(cls, state: Mapping[str, Any], retag: bool) -> "Encoder":
        rules = Rules.from_state(state)
        lines = list(enumerate(stored.strings(state["templates"]), 1))
        templates = parse_span_templates(lines, "the model's templates") if lines else []
        words, pairs = stored.strings(state["words"]), stored.array(state["pairs"], np.int64, None)
        check_range(pairs, len(words) * len(rules.tags))
        if not len(pairs) or (np.diff(pairs) <= 0).any():
            raise ValueError("its lexical rules must ascend")
        lexicon = Lexicon(words, pairs, rules.tags)
        encoder = cls(rules, lexicon, templates, retag, "kernel" in state)
        encoder.for_labels.set_state(state, "labels")
        encoder.for_rules.set_state(state, "rules")
        encoder.space = restore_space(state, len(encoder.for_labels))
        return encoder

    def _parses(
        self, sentences: Sentences, for_labels: FeatureRows, pool: Pool, retag: bool = False
    ) -> Parses:
        candidates = self.lexicon.candidates(sentences.tokens, self.retag or retag)
        for_rules = self.for_rules.rows(sentences, pool)
        return Parses(
            self.rules.grammar,
            sentences.starts,
            candidates,
            len(self.lexicon),
            for_labels,
            for_rules,
        )

    def _require_memory(self, sentences: Sentences, pool: Pool) -> None:
        longest, grammar = int(sentences.lengths.max()) + 3, self.rules.grammar
        charts = longest * (
            2 * longest * (grammar.n_symbols + grammar.n_labels) + 8 * grammar.n_rules
        )
        spans = (
            int(np.sum(sentences.lengths**2)) // 2 * (4 + len(self.templates))
            if self.templates
            else 0
        )
        require_memory(pool.threads * charts + spans, "the charts and the spans' features", SHRINK)
