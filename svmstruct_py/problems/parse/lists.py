"""The best few trees of each sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Codes
from svmstruct_py.cython_ext.inference.tree.k_best import ParseKBest
from svmstruct_py.cython_ext.inference.tree.parses import Parses
from svmstruct_py.data_formats.datasets.n_best import Scored
from svmstruct_py.data_formats.datasets.trees import Tree, format_tree
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.n_best import TOKENS_A_RUN, ListLimit
from svmstruct_py.problems.parse.parser import Parser
from svmstruct_py.problems.parse.rules import TAG


@dataclass
class ListParser(Parser):
    limit: ListLimit = field(kw_only=True)
    _lists: dict[int, Scored] = field(default_factory=dict, init=False)

    def n_best(self, batch: Sequence[Tree]) -> Iterator[Scored]:
        """The fallback tree stands alone, with the score -inf."""
        longest = max((len(tree.words) for tree in batch), default=0)
        step = max(TOKENS_A_RUN // (self.limit.k * max(longest, 1)), 1)
        for first in range(0, len(batch), step):
            for place, tree in enumerate(self.parse(batch[first : first + step])):
                yield self._lists.pop(place, []) or [(format_tree(tree), -np.inf)]

    def parse_one(self, parses: Parses, at: int, place: int, sentence: Tree) -> Tree | None:
        n_words = len(sentence.words)
        found = ParseKBest(parses, self._looks).n_best(at, self.w, self.limit.to_seek(n_words))
        if found is None:
            return None
        derivations, scores = found
        self.limit.check(n_words, len(scores))
        trees = (format_tree(self.encoder.restore(sentence, nodes)) for nodes in derivations)
        self._lists[place] = list(zip(trees, scores.tolist(), strict=True))
        return sentence

    @cached_property
    def _looks(self) -> Codes:
        """A chain shows its labels, and its tag only if the parser's tags are written."""
        rules, retag = self.encoder.rules, self.encoder.retag
        tags = [bottom[1] if retag and bottom[0] == TAG else "" for _, bottom, _ in rules.chains]
        return Coded.of(zip(rules.chain_labels, tags, strict=True)).codes
