"""Parsing sentences with a trained model, on all threads."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Decoding
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.dependency.oracle import Parser
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.dependency.candidates import Sentences
from svmstruct_py.problems.dependency.encoder import Encoder
from svmstruct_py.problems.dependency.treebank import Treebank, Words

WORDS_A_RUN = 2048
# The pruner's costs count only up to this.
HIGHEST_COST = 10.0

# For each word, the probability of each (head, relation).
Marginals = list[dict[tuple[int, str], float]]


class Parsed(NamedTuple):
    """The trees' words have the tags that the parser went by."""

    trees: Treebank
    marginals: Marginals

    def in_memory(self) -> list[Any]:
        arcs = zip(self.trees.heads.tolist(), self.trees.relations.tolist(), strict=True)
        by_word: list[Any] = [*(self.marginals or arcs)]
        return [by_word[first:end] for first, end in pairwise(self.trees.words.starts.tolist())]


@dataclass(eq=False, repr=False)
class Decoder:
    encoder: Encoder
    w: Floats
    pool: Pool
    decoding: Decoding

    def parse(self, words: Words) -> Parsed:
        starts, names = np.unique(words.starts), self.encoder.relations.names
        if not len(words):
            return Parsed(Treebank(words, np.zeros(0, np.int32), Coded.of([])), [])
        tagged, table = self.encoder.tagged(replace(words, starts=starts), self.pool)
        cuts = np.unique(np.searchsorted(starts, [*range(0, len(words), WORDS_A_RUN), len(words)]))

        def run(span: tuple[int, int]) -> tuple[Codes, Marginals]:
            own = starts[span[0] : span[1] + 1]
            return self._parse(Sentences(table[own[0] : own[-1]], own - own[0]))

        runs = list(self.pool.map(run, pairwise(cuts.tolist())))
        heads, relations = np.concatenate([arcs for arcs, _ in runs]).T
        trees = Treebank(replace(tagged, starts=words.starts), heads, Coded(relations, names))
        return Parsed(trees, [word for _, marginals in runs for word in marginals])

    def _parse(self, sentences: Sentences) -> tuple[Codes, Marginals]:
        candidates = self.encoder.candidates(sentences)
        parser = Parser(self.encoder.forest(sentences, candidates))
        priors = -self.encoder.trust * np.minimum(candidates.costs, HIGHEST_COST)
        rows, shares = parser.parse(self.w, priors, self.decoding.needs_probabilities)
        if self.decoding.least_loss:
            rows, _ = parser.parse(np.zeros(len(self.w)), shares)
        if not self.decoding.marginals:
            return candidates.table[rows], []
        relations = Coded(candidates.table[:, 1], self.encoder.relations.names).tolist()
        arcs = zip(candidates.table[:, 0].tolist(), relations, strict=True)
        pairs = list(zip(arcs, shares.tolist(), strict=True))
        spans = pairwise(candidates.offsets.tolist())
        return candidates.table[rows], [dict(pairs[first:end]) for first, end in spans]
