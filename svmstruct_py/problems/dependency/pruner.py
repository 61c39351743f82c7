"""Which labelled arcs the parser chooses among: a cascade (Rush and Petrov 2012).

A first-order model ranks each word's heads, and a classifier the relations of those that are left.
Cross-validation shows how often an answer that is so far behind the best is true. The likeliest
labelled arcs are kept.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.dataset import rows_of
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.dependency.hashing import MOST_TAGS, Hasher
from svmstruct_py.cython_ext.inference.dependency.stages import ChoiceOracle, PrunerOracle
from svmstruct_py.data_formats.models import stored
from svmstruct_py.problems.dependency import builtin
from svmstruct_py.problems.dependency.attributes import Lexicon
from svmstruct_py.problems.dependency.candidates import Candidates, Sentences
from svmstruct_py.problems.dependency.ranking import Ranked, Steps
from svmstruct_py.problems.dependency.relations import Relations
from svmstruct_py.problems.dependency.stages import (
    Jackknife,
    bits_for,
    bits_of,
    hashed_weights,
    mean_of,
    no_weights,
)
from svmstruct_py.problems.dependency.templates import Templates, expanded

log = logging.getLogger(__name__)

HEAD_PASSES, RELATION_PASSES, STAGE_BITS = 3, 3, 19
MOST_HEADS, MOST_RELATIONS = 12, 5
# The parts grow with the square of these, so a long sentence leaves each word room for fewer.
ARCS_A_SENTENCE = 2000
# The share of a head's gap that projective trees decide, in a treebank whose arcs cross.
PROJECTIVITY = 0.5


class Links(NamedTuple):
    """Pairs of words, by dependent and then head, each with its best relations."""

    words: Indices
    heads: Codes
    gaps: Floats
    is_needed: Mask  # for there to be a tree
    relations: Ranked
    is_true: Mask  # laid out as the relations


@dataclass(eq=False, repr=False)
class Pruner:
    """`templates`, `weights` and `steps` are each for heads and then for relations.

    A word chooses only among the relations that its tag had in training. `classes` lists those
    pairs of numbers in order, and roots have a tag of their own.
    """

    projective: bool
    classes: Codes
    templates: list[Templates]
    weights: list[Floats]
    steps: list[Steps]
    limit: float = np.inf

    def candidates(self, sentences: Sentences) -> Candidates:
        return self._kept(self._links(sentences, self._heads(sentences)), sentences.starts)

    @classmethod
    def learn(
        cls,
        sentences: Sentences,
        projective: bool,
        per_word: float,
        lexicon: Lexicon,
        jackknife: Jackknife,
    ) -> tuple["Pruner", Candidates]:
        """Return the pruner, and the candidates that cross-validation gives, with the true arcs.

        The limit is the cost that leaves about `per_word` candidates a word.
        """
        texts, n_words = (builtin.HEADS, builtin.RELATIONS), len(sentences.table)
        templates = [Templates(expanded(text, lexicon.lacking)) for text in texts]
        bits, classes = bits_for(32 * n_words, STAGE_BITS), _classes(sentences)
        zeros = [no_weights(bits), no_weights(bits, len(classes))]
        whole = cls(projective, classes, templates, zeros, [])

        def train(own: Indices, held: Indices) -> tuple["Pruner", Sentences, Ranked]:
            fold = replace(whole, weights=whole._trained(sentences.take(own), jackknife))
            return fold, (unseen := sentences.take(held)), fold._heads(unseen)

        folds, parts, ranked = zip(*jackknife.each(train), strict=True)
        truths = [own.including(part.heads) for part, own in zip(parts, ranked, strict=True)]
        steps = [Steps.fit([own.gaps for own in ranked], truths)]
        limit = _limit([steps[0].cost(own.gaps) for own in ranked], per_word * n_words)

        def link(k: int) -> Links:
            fold: Pruner = replace(folds[k], steps=steps, limit=limit)
            return fold._links(parts[k], ranked[k])

        links = list(jackknife.pool.map(link, range(len(folds))))
        true_links = [(own, own.is_true.any(axis=1)) for own in links]
        gaps = [own.relations.gaps[rows] for own, rows in true_links]
        whole.steps = [*steps, Steps.fit(gaps, [own.is_true[rows] for own, rows in true_links])]
        whole.limit = _limit(list(map(whole._costs, links)), per_word * n_words)
        whole.weights = [mean_of([fold.weights[k] for fold in folds]) for k in range(2)]
        found = [whole._kept(own, part.starts) for own, part in zip(links, parts, strict=True)]
        held = rows_of(sentences.starts, np.concatenate([held for _, held in jackknife.splits]))[0]
        candidates = Candidates.join(found).take(np.argsort(held))
        is_cheap = candidates.costs <= whole.limit
        recall = is_cheap[candidates.rows_of(*sentences.truth)].mean()
        text = "Pruner: %.1f arcs a word, with %.1f%% of the true ones, by cross-validation"
        log.info(text, is_cheap.sum() / n_words, 100 * recall)
        return whole, candidates

    def get_state(self) -> dict[str, Any]:
        own = {"templates": [each.lines for each in self.templates], "limit": self.limit}
        arrays = {"classes": self.classes, "steps": np.array(self.steps)}
        return {**own, **arrays, "heads": self.weights[0], "relations": self.weights[1]}

    @classmethod
    def from_state(
        cls, state: Mapping[str, Any], relations: Relations, projective: bool
    ) -> "Pruner":
        templates = list(map(Templates.from_state, state["templates"]))
        steps = list(map(Steps.from_state, state["steps"]))
        tags, numbers = (classes := stored.array(state["classes"], np.int32, None, 2)).T
        first, end = relations.ranges(tags != MOST_TAGS).T
        is_whole = [tag for tag, _ in groupby(tags.tolist())] == list(range(MOST_TAGS + 1))
        is_known = ((first <= numbers) & (numbers < end)).all()
        if not (len(templates) == len(steps) == 2 and is_whole and is_known):
            raise ValueError("its pruner does not fit its relations")
        weights = [hashed_weights(state["heads"]), hashed_weights(state["relations"], len(classes))]
        return cls(projective, classes, templates, weights, steps, stored.real(state["limit"]))

    def _head_oracle(self, sentences: Sentences) -> PrunerOracle:
        hasher = Hasher(self.templates[0], *sentences[:2], bits_of(self.weights[0]))
        return PrunerOracle(hasher, self.projective, sentences.heads)

    def _relation_oracle(
        self, sentences: Sentences, words: Indices, heads: Codes, truth: Codes | None = None
    ) -> ChoiceOracle:
        bits, tags = bits_of(self.weights[1], len(self.classes)), _tags(sentences, words, heads)
        rows = Hasher(self.templates[1], *sentences[:2], bits).rows(words, heads)
        starts = np.searchsorted(self.classes[:, 0], range(MOST_TAGS + 2)).astype(np.int32)
        return ChoiceOracle(rows, starts[tags[:, None] + np.arange(2)], len(self.classes), truth)

    def _trained(self, sentences: Sentences, jackknife: Jackknife) -> list[Floats]:
        heads, relations = sentences.truth
        words, places = np.arange(len(sentences.table)), np.array([1 << 32, 1])
        pairs = np.column_stack([_tags(sentences, words, heads), relations])
        truth = np.searchsorted(self.classes @ places, pairs @ places).astype(np.int32)
        on_arcs = self._relation_oracle(sentences, words, heads, truth)
        stages = (self._head_oracle(sentences), HEAD_PASSES), (on_arcs, RELATION_PASSES)
        return [jackknife.perceptron(*stage) for stage in stages]

    def _heads(self, sentences: Sentences) -> Ranked:
        share = 1.0 if self.projective else PROJECTIVITY
        return Ranked(*self._head_oracle(sentences).rank(self.weights[0], MOST_HEADS, share))

    def _links(self, sentences: Sentences, ranked: Ranked) -> Links:
        kept = self.steps[0].cost(ranked.gaps) <= self.limit
        kept[:, 0] = True
        if sentences.heads is not None:
            kept |= ranked.including(sentences.heads)
        words, ranks = np.divmod(np.flatnonzero(kept), MOST_HEADS)
        ranks = ranks[np.argsort((words << 32) + ranked.answers[kept])]
        heads, gaps = ranked.answers[words, ranks], ranked.gaps[words, ranks]
        oracle = self._relation_oracle(sentences, words, heads)
        classes, behind = oracle.rank(self.weights[1], MOST_RELATIONS)
        relations, is_true = Ranked(self.classes[classes, 1], behind), np.zeros(behind.shape, bool)
        if sentences.heads is not None:
            true_heads, true_relations = (each[words] for each in sentences.truth)
            is_true = relations.including(true_relations, heads == true_heads)
        return Links(words, heads, gaps, ranks == 0, relations, is_true)

    def _costs(self, links: Links) -> Floats:
        return self.steps[0].cost(links.gaps)[:, None] + self.steps[1].cost(links.relations.gaps)

    def _kept(self, links: Links, starts: Indices) -> Candidates:
        """A true arc is kept in any case."""
        costs, lengths = self._costs(links), np.diff(starts)
        is_kept = costs <= self.limit
        rows, ranks = np.nonzero(is_kept)
        words, room = links.words[rows], np.repeat(ARCS_A_SENTENCE // lengths, lengths)
        crowded = np.flatnonzero((np.bincount(words, minlength=len(room)) > room)[words])
        crowded = crowded[np.lexsort((costs[rows[crowded], ranks[crowded]], own := words[crowded]))]
        surplus = crowded[np.arange(len(own)) - np.searchsorted(own, own) >= room[own]]
        is_kept[rows[surplus], ranks[surplus]] = False
        is_kept[:, 0] |= links.is_needed
        rows, ranks = np.nonzero(is_kept | links.is_true)
        arcs = links.heads[rows], links.relations.answers[rows, ranks]
        return Candidates.of(links.words[rows], len(room), *arcs, costs[rows, ranks])


def _tags(sentences: Sentences, words: Indices, heads: Codes) -> Indices:
    return np.where(heads, sentences.table[words, 0].astype(np.int64), MOST_TAGS)


def _classes(sentences: Sentences) -> Codes:
    """Every tag may have the commonest relation, so that none is left with no choice."""
    heads, relations = sentences.truth
    is_seen = np.zeros((MOST_TAGS + 1, relations.max() + 1), bool)
    is_seen[_tags(sentences, np.arange(len(heads)), heads), relations] = True
    is_seen[:-1, np.bincount(relations[heads > 0], minlength=1).argmax()] = True
    return np.argwhere(is_seen).astype(np.int32)


def _limit(costs: list[Floats], count: float) -> float:
    """Return the cost up to which there are `count`, or all."""
    finite = np.concatenate([own[own < np.inf] for own in costs])
    place = int(max(min(count, len(finite)) - 1, 0))
    return float(np.partition(finite, place)[place])
