"""The built-in features of two mentions: a table with a row a pair, and templates over it.

A model stores its templates by column number, so columns keep their places and their meanings.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Codes
from svmstruct_py.data_formats.datasets.documents import Span
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.data_formats.resources.template import Template, parse_templates
from svmstruct_py.problems.cluster.mentions import Mention

RELATIONS = ("distance", "sentences", "match", "nesting", "voices", "rank", "latest")
OWN = Mention._fields[: Mention._fields.index("text")]
# "a" is the earlier mention, and "b" the later.
COLUMNS = (*RELATIONS, *(f"{side}.{name}" for name in OWN for side in "ab"))
TEMPLATES = """
b.form b.seen
b.head
b.first b.kind
b.length b.kind
b.before b.kind
b.after b.kind
a.head b.kind
a.before b.kind
a.after b.kind
a.length a.kind b.kind
a.seen a.form b.kind
a.kind b.kind distance
a.form b.form sentences
a.form b.form match
a.form b.form nesting
a.form b.form voices
a.agreement b.agreement a.kind b.kind
a.agreement b.agreement match
a.agreement b.agreement rank
a.kind b.kind match latest
a.head b.agreement
a.agreement b.head
a.head b.head
"""
DISTANCES = (2, 3, 4, 5, 6, 8, 11, 16, 24, 36, 64, 128)
SENTENCES = (1, 2, 3, 4, 6, 10, 20)
MOST_RANK = 3
# A mention's set of content words is compared through this many of them.
MOST_WORDS = 4
NUMBERS = [str(number) for number in range(len(DISTANCES) + 1)]


def builtin_templates() -> list[Template]:
    lines = (
        f"U{k}:" + re.sub(r"\S+", lambda name: f"%x[0,{COLUMNS.index(name[0])}]", line)
        for k, line in enumerate(TEMPLATES.strip().splitlines())
    )
    return parse_templates(enumerate(lines), "", len(COLUMNS))


class PairTable:
    """One text's mentions as arrays, from which the columns of any of their pairs follow."""

    def __init__(self, mentions: Sequence[Mention], spans: Sequence[Span]) -> None:
        own = Coded.of([*NUMBERS, *(value for each in mentions for value in each[: len(OWN)])])
        self.names = own.names
        self.own = own.codes[len(NUMBERS) :].reshape(-1, len(OWN)).T.copy()
        self.starts, self.ends = np.array(spans, np.int32).reshape(-1, 2).T
        self.sentences = np.array([each.sentence for each in mentions], np.int32)
        self.voices = np.array([each.voice for each in mentions], np.int32)
        self.texts = Coded.of(each.text for each in mentions).codes
        self.heads = self.own[OWN.index("head")]
        contents = [sorted(each.content)[:MOST_WORDS] for each in mentions]
        self.sizes = np.array(list(map(len, contents)), np.int32)
        self.words = np.full((MOST_WORDS, len(mentions)), -1, np.int32)
        filled = np.arange(MOST_WORDS) < self.sizes[:, None]
        self.words.T[filled] = Coded.of(word for each in contents for word in each).codes
        self.next_text = _next_equal(self.texts)
        self.next_agreeing = _next_equal(Coded.of(m.agreement.rstrip("?") for m in mentions).codes)

    def columns(self, a: Codes, b: Codes) -> Coded:
        """Return (n_pairs, n_columns) for the pairs of the mentions `a` and the later ones `b`."""
        table = np.empty((len(COLUMNS), len(a)), np.int32)
        table[: len(RELATIONS)] = self._relations(a.astype(np.intp), b.astype(np.intp))
        table[len(RELATIONS) :: 2] = self.own.take(a, axis=1)
        table[len(RELATIONS) + 1 :: 2] = self.own.take(b, axis=1)
        return Coded(table.T, self.names)

    def _relations(self, a: NDArray[np.intp], b: NDArray[np.intp]) -> list[NDArray[Any]]:
        gap = self.starts[b] - self.ends[a]
        nesting = np.select([self.starts[a] == self.starts[b], gap < 0, gap < 3], [1, 2, gap + 3])
        voices = self.voices[a] % 2 + 2 * np.minimum(self.voices[b] - self.voices[a], 5)
        # How many mentions between the two agree with the earlier.
        rank, between = np.zeros(len(a), np.int32), a
        for _ in range(MOST_RANK):
            between = self.next_agreeing[between]
            rank += between < b
        return [
            np.digitize(b - a, DISTANCES),
            np.digitize(self.sentences[b] - self.sentences[a], SENTENCES),
            self._match(a, b),
            nesting,
            voices,
            rank,
            self.next_text[a] >= b,
        ]

    def _match(self, a: NDArray[np.intp], b: NDArray[np.intp]) -> NDArray[Any]:
        """Tell apart the same text, the same head or not, and how the content words overlap."""
        later, shared = self.words.take(b, axis=1), np.zeros(len(a), np.int32)
        for word in self.words.take(a, axis=1):
            shared += (later == word).any(axis=0) & (word >= 0)
        within = [shared == 0, shared == self.sizes[b], shared == self.sizes[a]]
        overlap = np.select(within, [0, 1, 2], 3) + 4 * (self.heads[a] == self.heads[b])
        return np.where(self.texts[a] == self.texts[b], 8, overlap)


def _next_equal(codes: Codes) -> NDArray[np.intp]:
    """Return where each code comes next. The place past the end stands for nowhere."""
    order, following = np.argsort(codes, kind="stable"), np.full(len(codes) + 1, len(codes))
    again = codes[order[1:]] == codes[order[:-1]]
    following[order[:-1][again]] = order[1:][again]
    return following
