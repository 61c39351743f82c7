"""Tags for words that have none: UPOS by a chain, and then XPOS and FEATS word by word.

One chain over whole bundles would have hundreds of labels, and a weight for each with each feature.
"""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from svmstruct_py.core.dataset import rows_of
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.dependency.hashing import Hasher
from svmstruct_py.cython_ext.inference.dependency.stages import ChoiceOracle
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.dependency import builtin
from svmstruct_py.problems.dependency.attributes import Hashes, Lexicon
from svmstruct_py.problems.dependency.stages import (
    Jackknife,
    bits_for,
    bits_of,
    hashed_weights,
    mean_of,
    no_weights,
)
from svmstruct_py.problems.dependency.templates import Templates, expanded
from svmstruct_py.problems.dependency.treebank import BLANK, Words

if TYPE_CHECKING:
    from svmstruct_py.problems.dependency.chain import Chain

log = logging.getLogger(__name__)

TAGS = ("upos", "xpos", "feats")
MOST_BUNDLES, DETAIL_PASSES, DETAIL_BITS = 256, 5, 20


@dataclass(eq=False, repr=False)
class Details:
    """Chooses among the `bundles` of a word's UPOS. They are (UPOS, XPOS, FEATS), in order."""

    bundles: list[list[str]]
    templates: Templates
    w: Floats

    def oracle(
        self, words: Words, table: Hashes, rows: Indices, truth: Codes | None = None
    ) -> ChoiceOracle:
        hasher = Hasher(self.templates, table, words.starts, bits_of(self.w, len(self.bundles)))
        tags, upos = [bundle[0] for bundle in self.bundles], words.columns["upos"]
        firsts = [tags.index(tag) if tag in tags else 0 for tag in upos.names]
        ranges = np.array([(first, first + tags.count(tags[first])) for first in firsts], np.int32)
        features = hasher.rows(rows, np.zeros(len(rows), np.int32))
        return ChoiceOracle(features, ranges[upos.codes[rows]], len(tags), truth)

    def fill(self, words: Words, table: Hashes) -> Words:
        """FEATS count as missing where the UPOS was, and where the whole sentence has none."""
        is_bare = np.repeat(~words.any_in_sentence(~words.is_blank("feats")), words.lengths)
        missing = {"xpos": words.is_blank("xpos"), "feats": words.is_blank("feats")}
        missing["feats"] &= is_bare | words.guessed
        values = dict(zip(TAGS, map(list, zip(*self.bundles, strict=True)), strict=True))
        missing = {name: flags for name, flags in missing.items() if {*values[name]} != {BLANK}}
        rows = np.flatnonzero(np.any([*missing.values()], axis=0))
        if not len(rows):
            return words
        chosen = self.oracle(words, table, rows).rank(self.w, 1)[0][:, 0]
        for name, flags in missing.items():
            found = Coded(chosen[flags[rows]], values[name])
            words = words.replacing(name, np.flatnonzero(flags), found)
        return words


@dataclass(eq=False, repr=False)
class Tagger:
    """The chain is kept as its state. Words that have their tags need not wait for it to load."""

    lexicon: Lexicon
    chain_state: Mapping[str, Any]
    details: Details

    @cached_property
    def chain(self) -> "Chain":
        from svmstruct_py.problems.dependency.chain import Chain

        try:
            return Chain.from_state(self.chain_state, self.lexicon)
        except stored.FAULTS as error:
            raise InputError(f"the model's tagger is damaged: {error}.") from None

    def complete(self, words: Words, pool: Pool) -> tuple[Words, Hashes]:
        """Fill in the tags that are blank. Return the words, and their attributes."""
        is_blank, table = words.is_blank("upos"), self.lexicon.form_table(words)
        if (sentences := np.flatnonzero(words.any_in_sentence(is_blank))).size:
            tags = self.chain.tag(words.take(sentences), self.lexicon, pool)
            wanted = is_blank[rows_of(words.starts, sentences)[0]]
            found = Coded(tags.codes[wanted], tags.names)
            words = replace(
                words.replacing("upos", np.flatnonzero(is_blank), found), guessed=is_blank
            )
        filled = self.details.fill(words, self.lexicon.table(words, table))
        return filled, table if filled is words else self.lexicon.table(filled, table)

    @classmethod
    def learn(cls, words: Words, lexicon: Lexicon, jackknife: Jackknife) -> tuple["Tagger", Words]:
        """Return the tagger, and the words as they come out of cross-validation, from their forms.

        Only sentences in which every word has a UPOS are learned from.
        """
        from svmstruct_py.problems.dependency.chain import Chain

        tagged = np.flatnonzero(~words.any_in_sentence(words.is_blank("upos")))
        bundles, classes = _bundles(words, rows_of(words.starts, tagged)[0])
        templates = Templates(expanded(builtin.DETAILS, lexicon.lacking))
        zeros = no_weights(bits_for(16 * len(words), DETAIL_BITS), len(bundles))
        blank, table = Details(bundles, templates, zeros), lexicon.table(words)
        bare = words.without(["lemma", *TAGS])

        def run(split: tuple[Indices, Indices] | None) -> Any:
            if split is None:
                return Chain.learn(words.take(tagged), lexicon, jackknife).get_state()
            own = np.intersect1d(split[0], tagged)
            own = own if len(own) else tagged
            rows = rows_of(words.starts, own)[0]
            rows = rows[classes[rows] >= 0]
            w = jackknife.perceptron(blank.oracle(words, table, rows, classes[rows]), DETAIL_PASSES)
            tagger = cls(lexicon, {}, replace(blank, w=w))
            tagger.chain = Chain.learn(words.take(own), lexicon, jackknife)
            return w, tagger.complete(bare.take(split[1]), Pool(1))[0]

        chain, *folds = jackknife.pool.map(run, [None, *jackknife.splits])
        order = np.argsort(np.concatenate([held for _, held in jackknife.splits]))
        guessed = Words.join([own for _, own in folds]).take(order)
        _report(words.take(tagged), guessed.take(tagged), lexicon)
        return cls(lexicon, chain, replace(blank, w=mean_of([w for w, _ in folds]))), guessed

    def get_state(self) -> dict[str, Any]:
        details = self.details
        own = {"bundles": details.bundles, "templates": details.templates.lines, "w": details.w}
        return own | {f"chain.{key}": value for key, value in self.chain_state.items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], lexicon: Lexicon) -> "Tagger":
        bundles = list(map(stored.writable, state["bundles"]))
        if {len(bundle) for bundle in bundles} != {len(TAGS)} or bundles != sorted(bundles):
            raise ValueError("its bundles of tags are missing or out of order")
        w = hashed_weights(state["w"], len(bundles))
        details = Details(bundles, Templates.from_state(state["templates"]), w)
        return cls(lexicon, stored.under(state, "chain."), details)


def _bundles(words: Words, rows: Indices) -> tuple[list[list[str]], Codes]:
    """Return each UPOS's commonest bundles in these rows, and each word's number or -1."""
    found = Coded.of(zip(*(words.columns[name].tolist() for name in TAGS), strict=True))
    counts = np.bincount(found.codes[rows], minlength=len(found.names)).tolist()
    kept, sizes = [], Counter[str]()
    for count, bundle in sorted(zip(counts, found.names, strict=True), reverse=True):
        sizes[bundle[0]] += 1
        if count and sizes[bundle[0]] <= MOST_BUNDLES:
            kept.append(bundle)
    numbers = {bundle: number for number, bundle in enumerate(sorted(kept))}
    classes = np.array([numbers.get(bundle, -1) for bundle in found.names], np.int32)
    return list(map(list, numbers)), classes[found.codes]


def _report(words: Words, guessed: Words, lexicon: Lexicon) -> None:
    shares = []
    for name in (name for name in TAGS if name in lexicon.columns):
        true, found = Coded.join([words.columns[name], guessed.columns[name]]).codes.reshape(2, -1)
        shares.append(f"{name.upper()} {100 * np.mean(true == found):.1f}%")
    log.info("Tagger: %s, by cross-validation", ", ".join(shares))
