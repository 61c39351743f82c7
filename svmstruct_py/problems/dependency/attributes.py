"""What templates can see of a word, as hashes. Models depend on these, so none may change."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.inference.dependency.hashing import MOST_FEATURES, MOST_TAGS, hashed
from svmstruct_py.cython_ext.text.word_views import apply_view
from svmstruct_py.data_formats.models import stored
from svmstruct_py.problems.dependency.treebank import BLANK, COLUMNS, Words, is_among

Hashes = NDArray[np.uint32]

AFFIXES = ("prefix1", "prefix2", "prefix4", "suffix1", "suffix2", "suffix3", "suffix4")
CLUSTERS = ("cluster", "subcluster")
# The columns of `Lexicon.table`. The first are those that the compiled code reads itself.
FIXED = 3 + MOST_FEATURES
NAMES = ("word", "lemma", "tag", "fine", "morph", "lex", "shape", "guessed", *AFFIXES, *CLUSTERS)
KINDS = {"VERB": 1, "AUX": 1, "PUNCT": 2, "CCONJ": 3, "CONJ": 3}
FUNCTION_WORDS = ("ADP", "AUX", "CCONJ", "CONJ", "DET", "PART", "PRON", "PUNCT", "SCONJ")
AGREEING = ("Case=", "Number=", "Gender=", "Person=")
SYNTACTIC = ("Case=", "VerbForm=", "PronType=", "Poss=")
# With more values, XPOS spells out the morphology, and is too sparse for the fine tag.
FEW_XPOS = 100
DIGIT = re.compile(r"\d")


def mixed(first: Hashes, *others: Hashes) -> Hashes:
    state = np.zeros_like(first)
    for each in (first, *others):
        state = (state ^ each) * np.uint32(0x9E3779B1) + np.uint32(0x7F4A7C15)
        state ^= state >> np.uint32(15)
    return state


def normal(strings: Iterable[str]) -> list[str]:
    return [unicodedata.normalize("NFC", string) for string in strings]


@dataclass(eq=False, repr=False)
class Lexicon:
    """What the training set had: its `columns`, UPOS and XPOS.

    The words whose hashes are in `clustered`, which ascend, have a row of `clusters` each.
    """

    columns: list[str]
    tags: list[str]
    xpos: list[str]
    clustered: Hashes
    clusters: NDArray[np.uint16]

    @classmethod
    def of(cls, words: Words, clustered: Hashes, clusters: NDArray[np.uint16]) -> "Lexicon":
        columns = [name for name in COLUMNS if name == "form" or not words.is_blank(name).all()]
        tags, xpos = (sorted({*words.columns[name].names} - {BLANK}) for name in ("upos", "xpos"))
        return cls(columns, tags, xpos, clustered, clusters)

    @property
    def lacking(self) -> set[str]:
        """Return the attributes that would only repeat others, or be the same for every word."""
        has_features = "feats" in self.columns
        lacks = {
            "morph": not has_features and len(self.xpos) <= FEW_XPOS,
            "feature": not has_features,
            "agreement": not has_features,
            **dict.fromkeys(CLUSTERS, not len(self.clustered)),
        }
        return {name for name, is_lacking in lacks.items() if is_lacking}

    def known(self, words: Words) -> Words:
        """Blank the columns and the tags that training did not have."""
        words = words.without(set(COLUMNS).difference(self.columns))
        for name, known in (("upos", self.tags), ("xpos", self.xpos)):
            if not (is_known := is_among(words.columns[name], {BLANK, *known})).all():
                words = words.replacing(name, np.flatnonzero(~is_known))
        return words

    def clusters_of(self, forms: Sequence[str]) -> NDArray[np.uint16]:
        """Look each word up as written, and then in lower case. 0 is for neither."""
        found = np.zeros((len(forms), len(CLUSTERS)), np.uint16)
        if len(self.clustered):
            for keys in map(hashed, (apply_view(list(forms), "lower", 0), forms)):
                places = np.searchsorted(self.clustered, keys) % len(self.clustered)
                is_listed = self.clustered[places] == keys
                found[is_listed] = self.clusters[places[is_listed]]
        return found

    def form_table(self, words: Words) -> Hashes:
        """Return `table`, with only the attributes that the word's form decides."""
        column = words.columns["form"]
        forms = normal(column.names)
        plain = [DIGIT.sub("0", form) for form in forms]
        own = {"word": apply_view(plain, "lower", 0), "shape": apply_view(forms, "shape", 0)}
        own |= {name: apply_view(plain, name[:-1], int(name[-1])) for name in AFFIXES}
        table = np.zeros((len(forms), FIXED + len(NAMES)), np.uint32)
        for name, strings in own.items():
            table[:, place_of(name)] = hashed(strings)
        table[:, place_of(CLUSTERS[0]) :] = self.clusters_of(forms)
        return table.take(column.codes, axis=0)

    def table(self, words: Words, table: Hashes | None = None) -> Hashes:
        """Return a row of attributes for each word. `table` is its `form_table`, to fill in."""
        table = self.form_table(words) if table is None else table

        def by_word(name: str, view: Callable[[list[str]], Any]) -> Any:
            column = words.columns[name]
            return np.asarray(view(column.names), np.uint32).take(column.codes, axis=0)

        numbers = {tag: number % MOST_TAGS for number, tag in enumerate(self.tags, 1)}
        table[:, 0] = by_word("upos", lambda tags: [numbers.get(tag, 0) for tag in tags])
        table[:, 1] = by_word("upos", lambda tags: [KINDS.get(tag, 0) for tag in tags])
        features = by_word("feats", _feature_table)
        table[:, 2:FIXED], (syntactic, bundle) = features[:, :-2], features[:, -2:].T
        word, tag = table[:, place_of("word")], by_word("upos", hashed)
        xpos = by_word("xpos", hashed)
        fine = mixed(tag, syntactic, *[xpos] * (len(self.xpos) <= FEW_XPOS))
        lemma = by_word("lemma", lambda xs: hashed(DIGIT.sub("0", x).lower() for x in normal(xs)))
        own = {
            "lemma": np.where(words.is_blank("lemma"), word, lemma),
            "tag": tag,
            "fine": fine,
            "morph": mixed(tag, bundle, xpos),
            "lex": np.where(is_among(words.columns["upos"], FUNCTION_WORDS), word, fine),
            "guessed": np.repeat(words.any_in_sentence(words.guessed), words.lengths),
        }
        for name, values in own.items():
            table[:, place_of(name)] = values
        return table

    def get_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Lexicon":
        clustered = stored.array(state["clustered"], np.uint32, None)
        clusters = stored.array(state["clusters"], np.uint16, len(clustered), len(CLUSTERS))
        columns, tags, xpos = (stored.strings(state[key]) for key in ("columns", "tags", "xpos"))
        return cls(columns, tags, xpos, clustered, clusters)


def place_of(attribute: str) -> int:
    return FIXED + NAMES.index(attribute)


def _feature_table(bundles: Sequence[str]) -> Hashes:
    """Return for each: what must agree, single features, the syntactic ones, and all."""
    texts = []
    for bundle in bundles:
        features = sorted(bundle.split("|")) if bundle != BLANK else []
        texts += [next((x for x in features if x.startswith(name)), "") for name in AGREEING]
        texts += [*features, *[""] * MOST_FEATURES][:MOST_FEATURES]
        texts += "|".join(x for x in features if x.startswith(SYNTACTIC)), "|".join(features)
    hashes = np.where(list(map(bool, texts)), hashed(texts) | 1, 0).astype(np.uint32)
    agreeing, rest = np.hsplit(hashes.reshape(len(bundles), -1), [len(AGREEING)])
    packed = (agreeing % 255 + (agreeing > 0)) << np.arange(0, 32, 8, dtype=np.uint32)
    return np.column_stack([packed.sum(axis=1, dtype=np.uint32), rest])
