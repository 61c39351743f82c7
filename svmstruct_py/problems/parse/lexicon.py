"""The lexical rules, and the tags that each word may take."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.statistics import Counts, Distinct, Fitting, View
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.features.counting import conditional

_normal = partial(unicodedata.normalize, "NFC")


class Lexicon:
    """A rule is a word and a tag that it had, or any other word and a tag: those come last.

    `pairs` holds word * n_tags + tag, ascending. `tags` gives each tag its symbol.
    """

    def __init__(self, words: Sequence[str], pairs: Indices, tags: Mapping[str, int]) -> None:
        self.words, self.pairs = {word: number for number, word in enumerate(words)}, pairs
        self.tags = {_normal(tag): number for number, tag in enumerate(tags)}
        self.symbols = np.array(list(tags.values()), np.int32)

    @classmethod
    def learn(cls, tokens: View[Coded], tags: Mapping[str, int]) -> Fitting["Lexicon"]:
        words = yield lambda data: Distinct(map(_normal, tokens(data).column(0).names))
        lexicon = cls(sorted(words), np.zeros(0, np.int64), tags)

        def pairs(data: TrainingData) -> Counts:
            word, tag = lexicon._numbers(tokens(data))
            return Counts.of(word * len(tags) + tag)

        lexicon.pairs = (yield pairs).keys
        return lexicon

    def __len__(self) -> int:
        return len(self.pairs) + len(self.tags)

    def unseen(self, tags: Iterable[str]) -> set[str]:
        return {tag for tag in tags if _normal(tag) not in self.tags}

    def candidates(self, tokens: Coded, retag: bool) -> tuple[Indices, Codes, Indices]:
        """Return where each word's candidates start, their symbols, and their rules.

        A word has its given tag, and with `retag` those that it had in training too. If the given
        tag is unseen it has just those, or, for an unseen word, every tag.
        """
        (word, tag), n_tags, rows = self._numbers(tokens), len(self.tags), np.arange(len(tokens))
        if not retag and (tag >= 0).all():
            return np.arange(len(tokens) + 1), self.symbols[tag], self._rules(word, tag)
        low, high = (np.searchsorted(self.pairs, (word + step) * n_tags) for step in (0, 1))
        counts = np.where((tag < 0) | retag, high - low, 0)
        known = np.arange(counts.sum()) + np.repeat(low - offsets_of(counts)[:-1], counts)
        keys = [
            (rows * n_tags + tag)[tag >= 0],
            np.repeat(rows, counts) * n_tags + self.pairs[known] % n_tags,
            (rows[(tag < 0) & (word < 0), None] * n_tags + np.arange(n_tags)).ravel(),
        ]
        rows, tag = np.divmod(np.unique(np.concatenate(keys)), n_tags)
        starts = offsets_of(np.bincount(rows, minlength=len(tokens)))
        return starts, self.symbols[tag], self._rules(word[rows], tag)

    def log_probabilities(self, tokens: Coded, smoothing: float) -> Floats:
        """A tag's unseen words count as much as its words that occur once."""
        counts = np.bincount(self._rules(*self._numbers(tokens)), minlength=len(self))
        heads = np.append(self.pairs % len(self.tags), np.arange(len(self.tags)))
        counts[len(self.pairs) :] = np.bincount(heads[counts == 1], minlength=len(self.tags))
        return conditional(counts + smoothing, heads)

    def get_state(self) -> dict[str, Any]:
        return {"words": list(self.words), "pairs": self.pairs}

    def _numbers(self, tokens: Coded) -> tuple[Indices, Indices]:
        names = list(map(_normal, tokens.names))
        word, tag = (
            np.array([known.get(name, -1) for name in names], np.int64)[tokens.codes[:, column]]
            for column, known in enumerate((self.words, self.tags))
        )
        return word, tag

    def _rules(self, word: Indices, tag: Indices) -> Indices:
        places = np.searchsorted(self.pairs, keys := word * len(self.tags) + tag)
        return np.where(self.pairs.take(places, mode="clip") == keys, places, len(self.pairs) + tag)
