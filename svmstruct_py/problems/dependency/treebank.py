"""Sentences and their trees in arrays, and the same as Python objects."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Dataset, Examples, rows_of
from svmstruct_py.core.errors import InputError
from svmstruct_py.cython_ext.base.arrays import Codes, Indices, Mask
from svmstruct_py.cython_ext.inference.dependency.hashing import MOST_WORDS
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.records import Coded, offsets_of

COLUMNS = ("form", "lemma", "upos", "xpos", "feats")
BLANK = "_"


class Fault(Exception):
    """What is wrong at a word, which counts through all the sentences."""

    def __init__(self, word: Any, message: str, hint: str = "") -> None:
        self.word, self.message, self.hint = int(word), message, hint

    def in_memory(self, starts: Indices) -> InputError:
        sentence = int(np.searchsorted(starts, self.word, "right"))
        place = f"sentence {sentence}, word {self.word - starts[sentence - 1] + 1}"
        return InputError(f"in {place}, {self.message}")


@dataclass(eq=False, repr=False)
class Words:
    """Each of `COLUMNS`, by word. A word is `guessed` if the tagger has given it its UPOS."""

    columns: Mapping[str, Coded]
    starts: Indices
    guessed: Mask

    @classmethod
    def of(cls, columns: Mapping[str, Coded], starts: Indices) -> "Words":
        """A column that is not given is blank."""
        if (too_long := np.flatnonzero(np.diff(starts) > MOST_WORDS)).size:
            first, end = starts[too_long[0] :][:2]
            raise Fault(
                first,
                f"the sentence has {end - first:,} words, and the limit is {MOST_WORDS:,}.",
                "A blank line ends a sentence.",
            )
        blank = Coded(np.zeros(starts[-1], np.int32), [BLANK])
        own = {name: columns.get(name, blank) for name in COLUMNS}
        return cls(own, starts, np.zeros(starts[-1], bool))

    @classmethod
    def join(cls, parts: Sequence["Words"]) -> "Words":
        columns = {name: Coded.join([part.columns[name] for part in parts]) for name in COLUMNS}
        starts = offsets_of(np.concatenate([part.lengths for part in parts]))
        return cls(columns, starts, np.concatenate([part.guessed for part in parts]))

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def lengths(self) -> Indices:
        return np.diff(self.starts)

    @property
    def places(self) -> Indices:
        """Return each word's number in its sentence, from 1."""
        return np.arange(1, len(self) + 1) - np.repeat(self.starts[:-1], self.lengths)

    def take(self, sentences: Indices) -> "Words":
        rows, starts = rows_of(self.starts, sentences)
        columns = {name: some_of(column, rows) for name, column in self.columns.items()}
        return Words(columns, starts, self.guessed[rows])

    def is_blank(self, name: str) -> Mask:
        return is_among(self.columns[name], [BLANK])

    def any_in_sentence(self, flags: Mask) -> Mask:
        """Say for each sentence whether one of its words has the flag."""
        return np.diff(offsets_of(flags.astype(np.int64))[self.starts]) > 0

    def replacing(self, name: str, rows: Indices, values: Coded | None = None) -> "Words":
        """Return these words with other values in some rows of a column; by default blank ones."""
        values = Coded(np.zeros(len(rows), np.int32), [BLANK]) if values is None else values
        both = Coded.join([self.columns[name], values])
        both.codes[rows] = both.codes[len(self) :]
        return replace(self, columns={**self.columns, name: both.slice(0, len(self)).compacted()})

    def without(self, names: Iterable[str]) -> "Words":
        kept = {name: self.columns[name] for name in set(COLUMNS).difference(names)}
        return Words.of(kept, self.starts)


@dataclass(eq=False, repr=False)
class Treebank(Dataset):
    """A head is a word's number in its sentence, or 0 for the root."""

    words: Words
    heads: Codes
    relations: Coded

    @classmethod
    def merge(cls, parts: Sequence["Treebank"]) -> "Treebank":
        heads = np.concatenate([part.heads for part in parts])
        relations = Coded.join([part.relations for part in parts])
        return cls(Words.join([part.words for part in parts]), heads, relations)

    def __len__(self) -> int:
        return len(self.words.starts) - 1

    def take(self, chosen: Indices) -> "Treebank":
        rows, _ = rows_of(self.words.starts, chosen)
        return Treebank(self.words.take(chosen), self.heads[rows], some_of(self.relations, rows))

    def example(self, index: int) -> tuple[Any, Any]:
        first, end = self.words.starts[index : index + 2]
        columns = (self.words.columns[name].slice(first, end).tolist() for name in COLUMNS)
        words = [dict(zip(COLUMNS, word, strict=True)) for word in zip(*columns, strict=True)]
        arcs = self.heads[first:end].tolist(), self.relations.slice(first, end).tolist()
        return words, list(zip(*arcs, strict=True))

    def check_heads(self) -> None:
        lengths = np.repeat(self.words.lengths, self.words.lengths)
        if (outside := np.flatnonzero((self.heads < 0) | (self.heads > lengths))).size:
            size = counted(int(lengths[outside[0]]), "word")
            raise Fault(outside[0], f"the head is out of range: the sentence has {size}.")

    def check_trees(self) -> None:
        """Refuse a head out of range, a second root and a cycle."""
        self.check_heads()
        places, roots = self.words.places, np.flatnonzero(self.heads == 0)
        if (again := np.flatnonzero(np.diff(roots - places[roots]) == 0)).size:
            first, second = roots[again[0] :][:2]
            text = f"this is a second root: word {places[first]} has the head 0 too."
            raise Fault(second, text, "A tree has exactly one root.")
        ends = self.parents
        for _ in range(MOST_WORDS.bit_length()):
            ends = ends[ends]
        if (looping := ends[self.heads[ends] != 0]).size:
            cycle = [first := int(looping.min())]
            while (following := first - places[first] + self.heads[cycle[-1]]) != first:
                cycle.append(int(following))
            path = " -> ".join(map(str, places[[*cycle, first]].tolist()))
            raise Fault(first, f"the heads form a cycle: {path}.")

    def crossing_share(self) -> float:
        """Return the share of arcs that pass over a word that does not descend from their head."""
        parents, own = self.parents, np.arange(len(self.heads))
        widths = np.maximum(np.abs(parents - own) - 1, 0)
        arcs, starts = np.repeat(own, widths), offsets_of(widths)
        above = np.arange(len(arcs)) + (np.minimum(parents, own) + 1 - starts[:-1])[arcs]
        crosses = np.zeros(len(own), bool)
        while len(arcs):
            is_open, is_top = above != parents[arcs], above == parents[above]
            crosses[arcs[is_open & is_top]] = True
            arcs, above = arcs[is_open & ~is_top], parents[above[is_open & ~is_top]]
        return float(crosses.mean())

    @property
    def parents(self) -> Indices:
        """Return each word's head among all the words. A root has itself."""
        own = np.arange(len(self.heads))
        return np.where(self.heads, own - self.words.places + self.heads, own)


def some_of(column: Coded, rows: Indices) -> Coded:
    return Coded(column.codes[rows], column.names).compacted()


def is_among(column: Coded, names: Collection[str]) -> Mask:
    return np.array([name in names for name in column.names], bool)[column.codes]


def words_in_memory(sentences: Iterable[Any]) -> Words:
    """A word is a string, (form, UPOS), or a dict with "form" and any other of `COLUMNS`."""
    sentences = list(sentences)
    for each in sentences:
        if isinstance(each, str | bytes | Mapping) or not isinstance(each, Collection):
            raise InputError(f"a sentence must be a list of words, not {type(each).__name__}.")
    words = [_columns_of(word) for each in sentences for word in each]
    columns = {name: Coded.of(word[at] for word in words) for at, name in enumerate(COLUMNS)}
    starts = offsets_of([len(each) for each in sentences])
    try:
        return Words.of(columns, starts)
    except Fault as fault:
        raise fault.in_memory(starts) from None


def arcs_in_memory(trees: Iterable[Any], lengths: Iterable[int]) -> tuple[Codes, Coded]:
    """A tree has (head, relation) for each word."""
    arcs: list[tuple[int, str]] = []
    for number, (tree, length) in enumerate(zip(trees, lengths, strict=True), 1):
        if not isinstance(tree, Collection) or len(tree) != length or not all(map(_is_arc, tree)):
            raise InputError(f"example {number} needs a (head, relation) for each of its words.")
        arcs += tree
    heads = np.array([max(min(head, MOST_WORDS + 1), -1) for head, _ in arcs], np.int32)
    return heads, Coded.of(relation for _, relation in arcs)


def treebank_in_memory(examples: Examples) -> Treebank:
    words = words_in_memory(x for x, _ in examples)
    treebank = Treebank(words, *arcs_in_memory((y for _, y in examples), words.lengths.tolist()))
    if not words.lengths.all():
        raise InputError(f"example {words.lengths.argmin() + 1} has no words.")
    try:
        treebank.check_trees()
    except Fault as fault:
        raise fault.in_memory(words.starts) from None
    return treebank


def _is_arc(arc: Any) -> bool:
    is_pair = isinstance(arc, tuple | list) and len(arc) == 2
    return is_pair and isinstance(arc[0], Integral) and isinstance(arc[1], str)


def _columns_of(word: Any) -> list[str]:
    given = {"form": word} if isinstance(word, str) else word
    if isinstance(word, tuple | list) and len(word) == 2:
        given = {"form": word[0], "upos": word[1]}
    if isinstance(given, Mapping) and "form" in given:
        *values, feats = (given.get(name) or BLANK for name in COLUMNS)
        if isinstance(feats, Mapping):
            feats = "|".join(f"{name}={value}" for name, value in feats.items())
        if all(isinstance(value, str) for value in (*values, feats)):
            return [*values, feats]
    raise InputError(
        f"a word must be a string, (form, upos), or a dict with the key form, unlike {word!r}."
    )
