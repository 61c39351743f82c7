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
from svmstruct_py.cython_ext.text.word_rows import Windows
from svmstruct_py.data_formats.errors import InputError, Message, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded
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
        n_bytes = 12 * len(tokens) * len(self)
        require_memory(n_bytes // 8, what, Message("Lower {vector_window}."))
        return self._windows.after(rows, self._rows_of(tokens), _given(tokens).ravel(), starts)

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
    def _windows(self) -> Windows:
        table, kept = self.table.ravel(), self.kept.view(np.uint8)
        return Windows(self.words, table, self.n_given, self.window, self.factors, kept)

    def _rows_of(self, tokens: Coded) -> Indices:
        words, row_of = tokens.column(0), self._windows.row_of
        found = [row_of(unicodedata.normalize("NFC", name)) for name in words.names]
        return np.array(found, np.int64)[words.codes]

    def __getstate__(self) -> dict[str, Any]:
        return self.get_state()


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
