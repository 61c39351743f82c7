"""Dense vectors as features of a token and its neighbours: looked up by word, or given with it."""

import logging
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.statistics import Fitting, Same, View
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.data_formats.errors import InputError, Message, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded, offsets_of
from svmstruct_py.data_formats.resources.word_vectors import LARGEST, Table, read_word_vectors

log = logging.getLogger(__name__)

MAX_WINDOW = 10
LARGEST_FACTOR = 1e60


@dataclass(eq=False, repr=False)
class WordsWithVectors(Coded):
    """Words in columns, each with a row of `vectors`."""

    vectors: Floats

    def slice(self, start: int, end: int) -> "WordsWithVectors":
        return WordsWithVectors(self.codes[start:end], self.names, self.vectors[start:end])

    def tolist(self) -> list[Any]:
        pairs = zip(super().tolist(), self.vectors, strict=True)
        return [(*columns, vector) for columns, vector in pairs]


@dataclass(eq=False, repr=False)
class DenseFeatures:
    """A token's vector is its word's row of `table`, and then `n_given` numbers of its own.

    Each place of the window, from the left, has a feature for each entry, which is multiplied
    by its `factors`. Only the features in `kept` are numbered.
    """

    words: list[str]
    table: Table
    n_given: int
    window: int
    factors: Floats
    kept: Mask

    @classmethod
    def learn(
        cls, tokens: View[Coded], path: str | None, window: int, length: float
    ) -> Fitting["DenseFeatures"]:
        """Scale each kind of vector so that those in training have `length`, in the square mean."""
        words, table = read_word_vectors(Source(path)) if path else ([], np.zeros((0, 0), "f4"))
        (n_given,) = yield lambda data: Same(_given(tokens(data)).shape[1])
        width = table.shape[1] + n_given
        kept = np.ones((2 * window + 1) * width, bool)
        features = cls(words, table, n_given, window, np.ones(width), kept)

        def usage(data: TrainingData) -> tuple[Indices, int, float]:
            found, squares = features._rows_of(tokens(data)), (_given(tokens(data)) ** 2).sum()
            return np.bincount(found[found >= 0], minlength=len(table)), len(found), squares

        counts, n_tokens, given_squares = yield usage
        if path and not counts.any():
            hint = "Words are looked up in the first input column."
            raise InputError("none of the training words has a vector here.", path, hint=hint)
        if path:
            share, size = 100 * counts.sum() / n_tokens, counted(table.shape[1], "number")
            log.info("Vectors: %s each, for %.1f%% of the tokens", size, share)
        used = table[counts > 0].astype(np.float64)
        squares = [
            ((used**2).sum(axis=1) * counts[counts > 0]).sum() / max(counts.sum(), 1),
            given_squares / n_tokens,
        ]
        factors = [min(length / (square**0.5 or 1), LARGEST_FACTOR) for square in squares]
        return replace(features, factors=np.repeat(factors, [table.shape[1], n_given]))

    def __len__(self) -> int:
        return int(self.kept.sum())

    def names(self) -> list[str]:
        """Name each feature by the token's place and the entry, from 0: `vector[-1,17]`."""
        entries = [("vector", k) for k in range(self.table.shape[1])]
        entries += [("given", k) for k in range(self.n_given)]
        shifts = range(-self.window, self.window + 1)
        names = [f"{kind}[{shift},{k}]" for shift in shifts for kind, k in entries]
        return [name for name, kept in zip(names, self.kept, strict=True) if kept]

    def keeping(self, kept: Mask) -> "DenseFeatures":
        among_all = self.kept.copy()
        among_all[self.kept] = kept
        return replace(self, kept=among_all)

    def after(self, rows: FeatureRows, tokens: Coded, starts: Indices) -> FeatureRows:
        """Return the rows with these features after their own."""
        what = f"the vectors of {counted(len(tokens), 'token')}"
        require_memory(4 * len(tokens) * len(self.kept), what, Message("Lower {vector_window}."))
        dense, (indptr, features, _) = self._windows(tokens, starts), rows.arrays()
        present = dense != 0
        lengths = np.column_stack([np.diff(indptr), present.sum(axis=1)])
        is_dense = np.repeat(np.tile([False, True], len(dense)), lengths.ravel())
        numbers, values = np.empty(len(is_dense), np.int32), np.ones(len(is_dense))
        own = np.arange(rows.n_features, rows.n_features + len(self), dtype=np.int32)
        numbers[~is_dense], values[is_dense] = features, dense[present]
        numbers[is_dense] = np.broadcast_to(own, dense.shape)[present]
        offsets = offsets_of(lengths.sum(axis=1))
        return FeatureRows(offsets, numbers, values, rows.n_features + len(self))

    def get_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "DenseFeatures":
        words, n_given = stored.strings(state["words"]), stored.whole(state["n_given"])
        table = stored.array(state["table"], np.float32, len(words), None, largest=LARGEST)
        window, width = stored.whole(state["window"], 0, MAX_WINDOW), table.shape[1] + n_given
        factors = stored.array(state["factors"], np.float64, width, largest=LARGEST_FACTOR)
        kept = stored.array(state["kept"], np.bool_, (2 * window + 1) * width)
        return cls(words, table, n_given, window, factors, kept.view(np.uint8) > 0)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def _rows_of(self, tokens: Coded) -> Indices:
        """Look each word up as written, and then in lower case. -1 is for neither."""
        words, numbers = tokens.column(0), self._numbers
        names = (unicodedata.normalize("NFC", name) for name in words.names)
        found = [numbers.get(name, numbers.get(name.lower(), -1)) for name in names]
        return np.array(found, np.int64)[words.codes]

    def _windows(self, tokens: Coded, starts: Indices) -> Floats:
        """Unknown words, and places outside the sequence, have zeros."""
        n, found, n_listed = len(tokens), self._rows_of(tokens), self.table.shape[1]
        own = np.zeros((n + 1, len(self.factors)))
        own[np.flatnonzero(found >= 0), :n_listed] = self.table[found[found >= 0]]
        if n:
            own[:n, n_listed:] = _given(tokens)
        own *= self.factors
        places = np.arange(n)[:, None] + np.arange(-self.window, self.window + 1)
        first, end = (
            np.repeat(each, np.diff(starts))[:, None] for each in (starts[:-1], starts[1:])
        )
        dense = own[np.where((first <= places) & (places < end), places, n)]
        dense = dense.reshape(n, len(self.kept))
        return dense if self.kept.all() else dense[:, self.kept]


def require_given(tokens: Coded, wanted: int) -> None:
    """Tokens must bring vectors as long as those in training, if any."""
    if len(tokens) and (found := _given(tokens).shape[1]) != wanted:
        before, now = (f"a vector of length {n:,}" if n else "no vector" for n in (wanted, found))
        raise InputError(
            f"each token had {before} in training, and has {now} here.",
            hint="Only Python can give a token its own vector: (word, other columns, vector).",
        )


def _given(tokens: Coded) -> Floats:
    return tokens.vectors if isinstance(tokens, WordsWithVectors) else np.zeros((len(tokens), 0))
