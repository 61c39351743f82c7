"""Training where a token may have any label of a set.

The SVM takes the best labelling that the sets allow as a latent output (Yu and Joachims 2009;
Lou and Hamprecht 2012), and a label in its token's set costs nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmstruct_py.core.errors import InputError, UsageError
from svmstruct_py.core.labels import Labels
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.chain.oracle import ChainOracle, Chains
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.sequence.annotation import given_tags
from svmstruct_py.problems.sequence.corpus import Corpus
from svmstruct_py.problems.sequence.encoders import Rows
from svmstruct_py.problems.sequence.tagger import Tagger

TIE_BREAK = 1e-6


def refusal(lack: str | Message) -> UsageError:
    text = "partial annotation {}. If _ and A|B are tags, give {annotation:full}."
    return UsageError(Message(text, lack))


def require_support(settings: Mapping[str, Any], purpose: Purpose, n_given: int) -> None:
    if not n_given:
        raise InputError("every token's tag is unknown, so there is nothing to learn.")
    if purpose.capability not in (Capability.ORACLE, Capability.LIKELIHOOD):
        raise refusal(Message("needs {method:svm} or {method:crf}"))
    if purpose.rule != Violation() or settings["loss"] != "hamming":
        raise refusal(
            Message("needs {loss:hamming} and {rescaling:margin}, without {squared_slacks}")
        )


def described(n_unknown: int, n_limited: int) -> str:
    unknown = counted(n_unknown, "token")
    text = f"Partial annotation: {unknown} unknown, {n_limited:,} with a set of tags"
    return text if n_unknown or n_limited else ""


@dataclass(eq=False, repr=False)
class Sets:
    """`allowed` is by set and label. `codes` has each token's set, and `guess` a label of it."""

    allowed: Mask
    codes: Codes
    guess: Codes

    @classmethod
    def of(cls, corpus: Corpus, labels: Labels) -> "Sets":
        """The guess is the label that the token's word is most often allowed, or a random one."""
        names, codes, tokens = corpus.labels.names, corpus.labels.codes, corpus.tokens
        allowed = np.zeros((len(names), len(labels)), bool)
        for row, name in zip(allowed, names, strict=True):
            row[slice(None) if name is None else labels.encode(Coded.of(given_tags([name])))] = True
        sizes, guess = allowed.sum(axis=1)[codes], allowed.argmax(axis=1).astype(np.int32)[codes]
        if (sizes == len(labels)).all():
            raise InputError(
                "no token's annotation rules out any tag, so there is nothing to learn."
            )
        limited = np.flatnonzero((sizes > 1) & (sizes < len(labels)))
        votes = 1 + np.random.default_rng(0).random((len(limited), len(labels))) * TIE_BREAK
        if isinstance(tokens, Coded) and len(limited):
            by_word, words = np.zeros((len(tokens.names), len(labels))), tokens.codes[:, 0]
            np.add.at(by_word, words, allowed[codes] / sizes[:, None])
            votes += by_word[words[limited]]
        guess[limited] = (votes * allowed[codes[limited]]).argmax(axis=1)
        return cls(allowed, codes, guess)

    def losses(self, by_label: Floats) -> Floats:
        """A label costs what it would for the nearest one of the set."""
        return np.array([by_label[row].min(axis=0) for row in self.allowed])

    def say_something(self) -> Mask:
        return ~np.asarray(self.allowed.all(axis=1))[self.codes]

    def costs(self, costs: Floats, starts: Indices) -> Floats:
        """A sequence of which nothing is known has no loss at any w."""
        return costs * (np.diff(np.append(0, np.cumsum(self.say_something()))[starts]) > 0)


@dataclass(eq=False, repr=False)
class LatentTags:
    """`whole` is the task for the sequences at `starts`, but for its oracle."""

    whole: Task
    rows: Rows
    starts: Indices
    order: int
    beam: int
    sets: Sets
    losses: Floats  # by set and label
    pool: Pool

    def first_task(self) -> Task:
        """Leave the unknown tokens out, and take each run of the others as a sequence.

        A latent output holds on to the labels that it starts with, so they must be good ones.
        """
        whole, is_given = self.whole, self.sets.say_something()
        starts = np.union1d(self.starts, np.flatnonzero(np.diff(is_given)) + 1)
        owners = np.searchsorted(self.starts, starts[:-1], "right") - 1
        # A run has the share of C that its sequence has.
        growth = len(owners) / len(whole.costs)
        return replace(
            self._task(starts, self.sets.guess, None),
            costs=whole.costs[owners] * is_given[starts[:-1]] * growth,
            scale=replace(whole.scale, cost=whole.scale.cost * growth),
        )

    def _task(self, starts: Indices, truth: Codes, changed: Indices | None) -> Task:
        chains = Chains(*self.rows, starts, self.losses.shape[1], self.order, self.beam)
        oracle = ChainOracle(chains, truth, False, Violation(), self.losses, sets=self.sets.codes)
        kernel = self.whole.kernel and replace(self.whole.kernel, starts=starts)

        def impute(w: Floats) -> Task | None:
            best = self._best(w)
            if starts is not self.starts:
                return self._task(self.starts, best, None)
            tokens = np.flatnonzero(best != truth)
            return self._task(starts, best, self._places(tokens)) if len(tokens) else None

        return replace(self.whole, oracle=oracle, kernel=kernel, impute=impute, changed=changed)

    def _best(self, w: Floats) -> Codes:
        n_labels, mask = self.losses.shape[1], self.sets.allowed[self.sets.codes]
        tagger = Tagger(self.rows, w, self.starts, n_labels, self.order, self.beam, self.pool, mask)
        return tagger.best(None)

    def _places(self, tokens: Indices) -> Indices:
        """Return the (example, place) of each term that has one of these tokens' labels."""
        examples = np.repeat(np.searchsorted(self.starts, tokens, "right") - 1, self.order + 1)
        ends = (tokens[:, None] + np.arange(self.order + 1)).ravel()
        return np.column_stack([examples, ends - self.starts[examples]])
