"""Which labels leave a token's tag open: unknown, or limited to a set.

Among coded labels, such a name is None, or a tuple of tags. In files, `_` and `A|B` may mean
that, but they are also tags of some tag sets, so the rest of the labels must tell.
"""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.labels import Label, labels_in_memory
from svmstruct_py.cython_ext.base.arrays import Codes, Indices, Mask
from svmstruct_py.data_formats.datasets.tokens import OPEN
from svmstruct_py.data_formats.errors import Message, quote
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.features.misfit import PLACEHOLDERS
from svmstruct_py.metrics.chunk_tags import (
    ChunkTags,
    chunk_tags_of,
    marked,
    outside_tags,
    tag_pairs,
)

log = logging.getLogger(__name__)

BLANK, BAR = "_", "|"
# What PyTorch's losses ignore, and so Hugging Face's data sets have among numbered tags.
IGNORED = "-100"
# Every word has one of these in CoNLL-U, and a tag in a tag set with one of NOUNS.
FILLED_COLUMNS, NOUNS = ("UPOS", "XPOS", "POS", "DEPREL"), {"NOUN", "NN"}
# Blanks were left at random if they are not nearly all the labels, and so many of them fall on
# words that recur, and a word's other tokens are blank no more often than Cohen's kappa allows.
MOST_BLANK, FEW_BLANKS, LARGEST_KAPPA = 0.75, 20, 0.1
CHOOSE = Message("Give {annotation:partial} for the first, or {annotation:full} for the second.")


def is_open(name: Any) -> bool:
    return name is None or isinstance(name, tuple)


def is_partial(labels: Coded) -> bool:
    return any(map(is_open, labels.names))


def given_tags(names: Iterable[Any]) -> list[Label]:
    """Return the tags that stand alone or in a set."""
    return [tag for name in names for tag in (name or () if is_open(name) else [name])]


def are_known(labels: Coded) -> Mask:
    return ~np.array(list(map(is_open, labels.names)), bool)[labels.codes]


def count_open(labels: Coded) -> Indices:
    """Return how many tokens are unknown, and how many have a set."""
    kinds = np.array([[x is None, isinstance(x, tuple)] for x in labels.names], np.int64)
    return np.asarray(np.bincount(labels.codes, minlength=len(kinds)) @ kinds.reshape(-1, 2))


def annotation_in_memory(entries: Iterable[Any]) -> Coded:
    """An entry is a label, None, or a set or a list of labels."""
    entries = list(entries)
    if {type(None), set, frozenset, list}.isdisjoint(map(type, entries)):
        return labels_in_memory(entries)

    def name(entry: Any) -> Any:
        if isinstance(entry, set | frozenset | list):
            if not entry:
                raise InputError("a token's set of labels is empty.", hint="None allows any.")
            return _one_of(labels_in_memory(entry).names)
        return entry if entry is None or type(entry) is str else labels_in_memory([entry]).names[0]

    labels_in_memory(given_tags((found := Coded.of(map(name, entries))).names))
    return found


def _one_of(tags: Iterable[Label]) -> Label | tuple[Label, ...]:
    distinct = tuple(sorted(set(tags), key=str))
    return distinct if len(distinct) > 1 else distinct[0]


@dataclass(eq=False, repr=False)
class Marks:
    """Reads the marks among labels. `words` and the name of CoNLL-U's `column` are evidence.

    `tags` are known to be tags, since a model has them or predicts them. A doubtful mark is a tag,
    unless there is a `source` to blame, whose tokens are on these `lines`.
    """

    labels: Coded
    starts: Indices
    words: Codes | None = None
    column: str = ""
    tags: Collection[Label] = ()
    source: Source | None = None
    lines: Sequence[int] | Indices = ()

    def read(self, annotation: str | None) -> Coded:
        """`annotation` is that option's value."""
        meanings: dict[Any, Any] = {
            name: None if name == OPEN else _one_of(name.split(OPEN)[1:])
            for name in self.labels.names
            if isinstance(name, str) and name.startswith(OPEN)
        }
        if annotation != "full":
            has_sets = annotation == "partial" or self._has_sets()
            blanks = {BLANK, IGNORED} if annotation else self._blanks(has_sets)
            meanings |= {x: _one_of(parts) for x, parts in self._barred.items() if has_sets}
            meanings |= dict.fromkeys(blanks.intersection(self._texts))
        if not meanings:
            return self.labels
        merged = Coded.of(meanings.get(name, name) for name in self.labels.names)
        return Coded(merged.codes[self.labels.codes], merged.names)

    @cached_property
    def _texts(self) -> list[str]:
        return [x for x in self.labels.names if isinstance(x, str) and not x.startswith(OPEN)]

    @cached_property
    def _barred(self) -> dict[str, list[str]]:
        return {x: parts for x in self._texts if len(parts := x.split(BAR)) > 1 and all(parts)}

    @cached_property
    def _are_features(self) -> bool:
        """Say whether the tags are such as Case=Nom|Number=Sing."""
        return self.column in ("FEATS", "FEAT", "DEPS") or any("=" in x[1:-1] for x in self._texts)

    def _has_sets(self) -> bool:
        """A set has tags that also stand alone. Parts of a compound tag mostly do not."""
        if not self._barred or self._are_features or not self._barred.keys().isdisjoint(self.tags):
            return False
        alone = {*self._texts, *map(str, self.tags), "O"}
        strange = [
            name
            for name, parts in self._barred.items()
            if not all(part in alone or _kind_of(part) for part in parts)
        ]
        if 2 * len(strange) > len(self._barred):
            if self.source:
                message = f"{quote(strange[0])} is taken as one tag, since its parts are no tags."
                hint = Message("If it is a set, give {annotation:partial}; else {annotation:full}.")
                log.warning("%s", self.source.error(self._line_of(strange[0]), message, hint))
            return False
        for name in strange or self._nested():
            return self._doubt(name, "may be a set of possible tags, or one tag")
        return True

    def _nested(self) -> list[str]:
        """Nested chunks are written as I-ORG|B-LOC, and never have an O among them."""
        if any(not _kind_of(part) for parts in self._barred.values() for part in parts):
            return []
        return [
            name
            for name, (outer, *inner) in self._barred.items()
            if outer in inner
            or any(outer[0] + x[0] == "IB" and _kind_of(x) != _kind_of(outer) for x in inner)
        ]

    def _blanks(self, has_sets: bool) -> set[str]:
        """Return the labels that mean unknown."""
        found = {*PLACEHOLDERS, IGNORED}.intersection(self._texts).difference(map(str, self.tags))
        if not found or self._are_features or (self._barred and not has_sets):
            return set()
        others = [x for x in self._texts if x not in found and x not in self._barred]
        if not others and not self._barred:
            return set()
        if IGNORED in found and all(map(str.isdigit, others)):
            return {IGNORED}
        if (chunks := self._chunks(others)) and outside_tags(others).any():
            return found - {IGNORED} if chunks.has_marks else {BLANK}
        if BLANK not in found or (self.column and self.column not in FILLED_COLUMNS):
            return set()
        if self.column or NOUNS.intersection(others) or has_sets or self._are_at_random():
            return {BLANK}
        # Among such tags as B-PER, something must stand for O.
        if not any(map(_kind_of, others)):
            self._doubt(BLANK, "may mark a word whose tag is unknown, or be a tag of its own")
        return set()

    def _chunks(self, names: Sequence[str]) -> ChunkTags | None:
        numbers = {name: number for number, name in enumerate(names)}
        codes = np.array([numbers.get(x, -1) for x in self.labels.names], np.int32)
        return chunk_tags_of(names, tag_pairs(codes[self.labels.codes], self.starts, len(names)))

    def _are_at_random(self) -> bool:
        if self.words is None:
            return False
        is_blank = self.labels.codes == self.labels.names.index(BLANK)
        sizes, blanks = np.bincount(self.words), np.bincount(self.words, is_blank)
        sizes, blanks = sizes[sizes > 1], blanks[sizes > 1]
        if blanks.sum() < FEW_BLANKS or (share := blanks.sum() / sizes.sum()) > MOST_BLANK:
            return False
        again = (blanks * (blanks - 1) / (sizes - 1)).sum() / blanks.sum()
        return bool(again - share < LARGEST_KAPPA * (1 - share))

    def _line_of(self, name: str) -> int:
        return int(self.lines[int(np.argmax(self.labels.codes == self.labels.names.index(name)))])

    def _doubt(self, name: str, readings: str) -> bool:
        if self.source:
            raise self.source.error(self._line_of(name), f"{quote(name)} {readings}.", CHOOSE)
        return False


def _kind_of(name: str) -> str:
    return tag[1] if (tag := marked(name)) else ""


def settled_by(gold: Coded, predicted: Coded) -> tuple[Coded, Mask | None]:
    """Give each open label the predicted tag, if it allows that. Also say which are not unknown."""
    if not is_partial(gold):
        return gold, None
    size = len(predicted.names)
    pairs, places = np.unique(gold.codes * np.int64(size) + predicted.codes, return_inverse=True)

    def tag(pair: int) -> Any:
        truth, found = gold.names[pair // size], predicted.names[pair % size]
        if not is_open(truth):
            return truth
        return found if truth is None or str(found) in map(str, truth) else truth[0]

    settled = Coded.of(map(tag, pairs.tolist()))
    is_scored = np.array([name is not None for name in gold.names])[gold.codes]
    return Coded(settled.codes[places], settled.names), is_scored
