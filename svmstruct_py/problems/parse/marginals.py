"""The probabilities of brackets, and the tree with the fewest expected errors."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from svmstruct_py.core.problem import Decoding
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.tree.likelihood import ParseMarginals
from svmstruct_py.cython_ext.inference.tree.parses import Parses
from svmstruct_py.data_formats.datasets.trees import Bracket, Tree
from svmstruct_py.problems.parse.parser import Parser

LEAST_PROBABILITY = 1e-6


@dataclass
class ProbableParser(Parser):
    """With `decoding.marginals`, a label is followed by = and its bracket's probability.

    If `keeps` is set, `marginals` gets all the likely brackets, by the sentence's place.
    """

    decoding: Decoding = field(default_factory=Decoding)
    keeps: bool = False
    marginals: dict[int, dict[Bracket, float]] = field(default_factory=dict)

    def finish(self, parses: Parses, at: int, place: int, sentence: Tree, nodes: Codes) -> Tree:
        tree, n = super().finish(parses, at, place, sentence, nodes), len(sentence.words)
        chains, names = ParseMarginals(parses).chains(at, self.w), self.encoder.rules.labels
        assert chains is not None
        spans = [(start, start + size) for size in range(1, n + 1) for start in range(n - size + 1)]
        # How likely a span is to have a label at least once, at least twice, and so on.
        at_least = np.einsum("sc,ckl->skl", chains, self._layers)
        likely = zip(*np.nonzero(at_least[:, 0] >= LEAST_PROBABILITY), strict=True)
        found = {(names[k], *spans[s]): min(float(at_least[s, 0, k]), 1.0) for s, k in likely}
        if self.keeps:
            self.marginals[place] = found
        if self.decoding.least_loss:
            tree = tree._replace(brackets=self._least_loss(at_least, spans))
        if self.decoding.marginals:
            marked = [(f"{b[0]}={found.get(b, 0):.4f}", b[1], b[2]) for b in tree.brackets]
            tree = tree._replace(brackets=marked)
        return tree

    def _least_loss(self, at_least: Floats, spans: list[tuple[int, int]]) -> list[Bracket]:
        """A bracket pays if it is more likely than not, and no two such can cross.

        Each span takes the chain that pays most. The whole sentence takes one in any case.
        """
        rules, brackets = self.encoder.rules, []
        chosen = {*np.flatnonzero((at_least > 0.5).any(axis=(1, 2))).tolist(), len(spans) - 1}
        for span in sorted(chosen, key=lambda span: (spans[span][0], -spans[span][1])):
            gains = np.einsum("ckl,kl->c", self._layers, 2 * at_least[span] - 1)
            is_root = span == len(spans) - 1
            best = int(
                np.where(rules.root_chains, gains, -np.inf).argmax() if is_root else gains.argmax()
            )
            if is_root or gains[best] > 1e-9:
                brackets += [(label, *spans[span]) for label in rules.chain_labels[best]]
        return brackets

    @cached_property
    def _layers(self) -> Floats:
        """(chain, k, label): whether the chain has the label more than k times."""
        rules = self.encoder.rules
        tallies = [Counter(labels) for labels in rules.chain_labels]
        counts = np.array([[tally[label] for label in rules.labels] for tally in tallies])
        return np.stack([counts > k for k in range(max(counts.max(), 1))], 1).astype(np.float64)
