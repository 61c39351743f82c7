"""The letters seen in training, and how much more often than by chance each two were paired."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.statistics import Fitting, View
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.models import stored
from svmstruct_py.problems.align.rows import FIRST, SECOND, Path, Rows, code_points

# Added to both counts, so that the odds of rare letters stay near even.
SMOOTHING = 2.0
# Odds are multiples of 1/64. Their sums are then exact, so equal alignments tie exactly.
STEPS = 64
COPIES_IN_TRAINING = 8
LARGEST_ODDS = 100.0  # above the logarithm of any count

# Pairs of sequences, and the path of each with the columns that count.
Encoded = tuple[Sequence[Rows], Sequence[tuple[Path, Mask]]]


@dataclass(eq=False, repr=False)
class Alphabet:
    """`letters` ascend. `odds` is the lower triangle of the log-odds, row by row."""

    letters: str
    odds: Floats

    @classmethod
    def learn(cls, names: Iterable[str], aligned: View[Encoded]) -> Fitting["Alphabet"]:
        letters = "".join(sorted(names))
        size = len(letters)
        remedy = "Check that each character is a letter of the sequences."
        require_memory(COPIES_IN_TRAINING * size**2, counted(size, "distinct letter"), remedy)
        seen = yield lambda data: _pairings(letters, *aligned(data))
        totals, (a, b) = seen.sum(axis=0).astype(float), np.tril_indices(size)
        expected = totals[a] * totals[b] / max(totals.sum(), 1)
        odds = np.log((seen[a, b] + SMOOTHING) / (expected + SMOOTHING))
        return cls(letters, np.round(STEPS * odds) / STEPS + 0.0)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Alphabet":
        (letters,) = stored.writable([state["letters"]])
        odds = stored.array(state["log_odds"], np.float64, None, largest=LARGEST_ODDS)
        if letters != "".join(sorted(set(letters))):
            raise ValueError("its alphabet is not valid")
        return cls(letters, odds)

    def get_state(self) -> dict[str, Any]:
        return {"letters": self.letters, "log_odds": self.odds}

    def encode(self, text: str) -> Codes:
        return _encode(self.letters, text)


def _pairings(letters: str, pairs: Sequence[Rows], paths: Sequence[tuple[Path, Mask]]) -> Indices:
    size, texts = len(letters), ["".join(pair[side] for pair in pairs) for side in (0, 1)]
    path, is_counted = map(np.concatenate, zip(*paths, strict=True))
    first, second = (
        _encode(letters, text)[is_counted[path != gap]].astype(np.int64)
        for text, gap in zip(texts, (SECOND, FIRST), strict=True)
    )
    seen = np.bincount(first * size + second, minlength=size**2).reshape(size, size)
    return np.asarray(seen + seen.T)


def _encode(letters: str, text: str) -> Codes:
    """Each distinct letter that is not in `letters` gets a number of its own, after theirs."""
    known, points = code_points(letters), code_points(text)
    codes = np.searchsorted(known, points).astype(np.int32)
    unseen = np.append(known, -1)[codes] != points
    codes[unseen] = len(known) + np.unique(points[unseen], return_inverse=True)[1]
    return codes
