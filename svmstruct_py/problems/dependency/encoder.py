"""From words to the forest of their candidate trees: the stages, and the parser's own features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import rows_of
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.cython_ext.inference.dependency.forest import Forest
from svmstruct_py.cython_ext.inference.dependency.hashing import Hasher, hashed
from svmstruct_py.data_formats.models import stored
from svmstruct_py.problems.dependency import builtin
from svmstruct_py.problems.dependency.attributes import Hashes, Lexicon
from svmstruct_py.problems.dependency.candidates import Candidates, Sentences
from svmstruct_py.problems.dependency.clusters import cluster_words
from svmstruct_py.problems.dependency.options import FEWEST_BITS, MOST_BITS
from svmstruct_py.problems.dependency.pruner import Pruner
from svmstruct_py.problems.dependency.relations import Relations
from svmstruct_py.problems.dependency.stages import Jackknife, bits_for
from svmstruct_py.problems.dependency.tagger import Tagger
from svmstruct_py.problems.dependency.templates import Templates, expanded
from svmstruct_py.problems.dependency.treebank import Treebank, Words

# A smaller treebank is learned twice, with its own tags and with the tagger's.
FEW_WORDS = 100_000
CANDIDATES, CANDIDATES_IF_FEW = 4.0, 5.0
# In units of the SVM's loss. Other learners' scores have none.
TRUST = 0.06
WEIGHTS_A_WORD, USUAL_BITS = 64, 22


@dataclass(eq=False, repr=False)
class TrainingSet:
    """The sentences as the parser learns them. `origins` ascend, and number the treebank's."""

    sentences: Sentences
    candidates: Candidates
    origins: Indices

    def part(self, first: int, end: int) -> "TrainingSet":
        chosen = np.arange(*np.searchsorted(self.origins, [first, end]))
        if len(chosen) == len(self.origins):
            return self
        candidates = self.candidates.take(rows_of(self.sentences.starts, chosen)[0])
        return TrainingSet(self.sentences.take(chosen), candidates, self.origins[chosen])


@dataclass(eq=False, repr=False)
class Encoder:
    """With no `pruner`, every arc is a candidate. `templates` are as `Forest` takes them.

    In parsing, an arc's score loses `trust` times its cost, so that the two models vote.
    """

    lexicon: Lexicon
    relations: Relations
    projective: bool
    bits: int
    templates: list[Templates]
    tagger: Tagger | None = None
    pruner: Pruner | None = None
    trust: float = 0.0

    @property
    def order(self) -> int:
        return 1 + (len(self.templates) > 2)

    def tagged(self, words: Words, pool: Pool) -> tuple[Words, Hashes]:
        """Return the words as the parser takes them, and their attributes."""
        words = self.lexicon.known(words)
        if self.tagger is None:
            return words, self.lexicon.table(words)
        return self.tagger.complete(words, pool)

    def candidates(self, sentences: Sentences) -> Candidates:
        if self.pruner is None:
            return Candidates.every(sentences.starts, self.relations)
        return self.pruner.candidates(sentences)

    def forest(self, sentences: Sentences, candidates: Candidates) -> Forest:
        hashers = [Hasher(each, *sentences[:2], self.bits) for each in self.templates]
        return Forest(hashers, *candidates[:2], hashed(self.relations.names), self.projective)

    @classmethod
    def learn(
        cls, treebank: Treebank, settings: Mapping[str, Any], purpose: Purpose, pool: Pool
    ) -> tuple["Encoder", TrainingSet]:
        """`settings` leave neither the order nor the kind of tree open."""
        words, relations = treebank.words, Relations.of(treebank)
        clusters = cluster_words(settings["vectors"], words.columns["form"], purpose.seed)
        lexicon, is_small = Lexicon.of(words, *clusters), len(words) < FEW_WORDS
        texts = builtin.PARTS[: 2 if settings["order"] == 1 else None]
        templates = [Templates(expanded(text, lexicon.lacking)) for text in texts]
        bits = settings["hash_bits"] or bits_for(WEIGHTS_A_WORD * len(words), USUAL_BITS)
        encoder = cls(lexicon, relations, settings["trees"] == "projective", bits, templates)
        jackknife, origins = Jackknife.of(len(treebank), purpose, pool), np.arange(len(treebank))
        is_tagged = ~words.any_in_sentence(words.is_blank("upos"))
        if is_tagged.any() and len(lexicon.tags) > 1:
            encoder.tagger, guessed = Tagger.learn(words, lexicon, jackknife)
            is_given = np.column_stack([origins % 2 == 0, origins % 2 == 1])
            wanted = {
                "given": [True, False],
                "predicted": [False, True],
                "both": is_given | is_small,
            }
            versions = np.ones_like(is_given) & wanted[settings["tags"]]
            versions[~is_tagged] = False, True
            origins, is_guessed = np.nonzero(versions)
            words = Words.join([words, guessed]).take(origins + is_guessed * len(treebank))
        rows = rows_of(treebank.words.starts, origins)[0]
        truth = treebank.heads[rows], relations.encode(treebank)[rows]
        sentences = Sentences(lexicon.table(words), words.starts, *truth)
        if (per_word := settings["candidates"]) == 0:
            return encoder, TrainingSet(sentences, encoder.candidates(sentences), origins)
        per_word = per_word or (CANDIDATES_IF_FEW if is_small else CANDIDATES)
        jackknife = replace(jackknife, folds=jackknife.folds[origins])
        encoder.pruner, candidates = Pruner.learn(
            sentences, encoder.projective, per_word, lexicon, jackknife
        )
        encoder.trust = TRUST * (purpose.capability is Capability.ORACLE)
        return encoder, TrainingSet(sentences, candidates, origins)

    def get_state(self) -> dict[str, Any]:
        state = {"projective": self.projective, "templates": [t.lines for t in self.templates]}
        stages = {"lexicon": self.lexicon, "tagger": self.tagger, "pruner": self.pruner}
        for name, stage in stages.items():
            state |= {f"{name}.{key}": x for key, x in (stage.get_state() if stage else {}).items()}
        return state | self.relations.get_state() | {"trust": self.trust}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], size: int) -> "Encoder":
        bits = stored.whole(size.bit_length() - 1, FEWEST_BITS, MOST_BITS)
        if size != 1 << bits or len(state["templates"]) not in (2, len(builtin.PARTS)):
            raise ValueError("the weights do not fit the features")
        lexicon = Lexicon.from_state(stored.under(state, "lexicon."))
        relations, projective = (
            Relations.from_state(state),
            stored.of_type(state["projective"], bool),
        )
        templates = list(map(Templates.from_state, state["templates"]))
        encoder = cls(lexicon, relations, projective, bits, templates)
        if own := stored.under(state, "tagger."):
            encoder.tagger = Tagger.from_state(own, lexicon)
        if own := stored.under(state, "pruner."):
            encoder.pruner = Pruner.from_state(own, relations, projective)
        if not 0 <= (trust := stored.real(state["trust"])) <= 1:
            raise ValueError("its trust in the pruner is out of range")
        return replace(encoder, trust=trust)
