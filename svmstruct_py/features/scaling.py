"""Standardising features, so that their units and origins do not decide the result."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.automatic import AUTO, Automatic
from svmstruct_py.core.errors import UsageError
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.base.columns import moments, standardised
from svmstruct_py.data_formats.models import stored

SCALE = Automatic(
    "scale",
    "none",
    "Standardise the features, or take them as they are.",
    choices=("standard", "none"),
    methods=("svm", "crf", "perceptron"),
)

# Data is dense if it has few columns, or if this share of its cells is off the background.
FEW_COLUMNS, DENSITY = 64, 1 / 8
# One value in fewer rows than this may be chance, and not the sign of a category.
FEW_ROWS = 5
# In text, a unit that is this many times off the usual one is another kind of thing.
FOREIGN = 100.0
# Sparse rows whose length is in this range are taken as they are.
PLAIN_LENGTHS = 0.3, 100.0
SMALLEST_UNIT, ROUNDING = 1e-100, 1e-14
KEYS = ("centres", "units")


def choose_scale(settings: dict[str, Any], has_values: bool = True) -> bool:
    """Say whether to standardise. A given γ is in the units of the data as it is."""
    if settings["scale"] == AUTO:
        settings["scale"] = "standard" if has_values and settings.get("gamma") is None else "none"
    if settings["scale"] == "standard" and not has_values:
        raise UsageError("--scale applies to features with values; this data has words.")
    return bool(settings["scale"] == "standard")


@dataclass(frozen=True)
class Scaling:
    """A feature's value becomes (value - centre) / unit."""

    centres: Floats
    units: Floats

    @classmethod
    def from_state(cls, state: Mapping[str, Any], size: int) -> "Scaling | None":
        if "units" not in state:
            return None
        centres, units = (stored.array(state[key], np.float64, size) for key in KEYS)
        if units.min() <= 0:
            raise ValueError("a feature's unit is not above 0")
        return cls(centres, units)

    def get_state(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in KEYS}

    def apply(self, rows: FeatureRows) -> FeatureRows:
        return standardised(rows, self.centres, self.units)

    def keeping(self, kept: Mask) -> "Scaling":
        return Scaling(self.centres[kept], self.units[kept])

    def fold(self, table: Floats) -> Floats:
        """Make (features, labels) fit the values as given, in place. Return the biases' change."""
        table /= self.units[:, None]
        return np.asarray(-np.einsum("f,fl->l", self.centres, table))

    def unfold(self, table: Floats) -> Floats:
        """Undo `fold`."""
        change = np.einsum("f,fl->l", self.centres, table)
        table *= self.units[:, None]
        return np.asarray(change)


# `Scaling.fold` or `Scaling.unfold`.
Conversion = Callable[[Scaling, Floats], Floats]


@dataclass(frozen=True)
class Columns:
    """The statistics of each feature over `n` rows. All but `n` are of the values other than 0."""

    n: int
    counts: Floats
    means: Floats
    squares: Floats
    lows: Floats
    n_lows: Floats
    highs: Floats
    n_highs: Floats

    @classmethod
    def of(cls, rows: FeatureRows) -> "Columns":
        return cls(rows.n_rows, *moments(rows))

    @classmethod
    def merge(cls, parts: Sequence["Columns"]) -> "Columns":
        counts, means, squares, lows, n_lows, highs, n_highs = (
            np.array([getattr(part, name) for part in parts])
            for name in ("counts", "means", "squares", "lows", "n_lows", "highs", "n_highs")
        )
        count, low, high = counts.sum(axis=0), lows.min(axis=0), highs.max(axis=0)
        mean = (counts * means).sum(axis=0) / np.maximum(count, 1)
        return cls(
            sum(part.n for part in parts),
            count,
            mean,
            (squares + counts * (means - mean) ** 2).sum(axis=0),
            low,
            (n_lows * (lows == low)).sum(axis=0),
            high,
            (n_highs * (highs == high)).sum(axis=0),
        )

    @cached_property
    def is_dense(self) -> bool:
        n_off = self._about(self._centres)[1]
        n_columns = np.count_nonzero(n_off)
        return bool(n_columns <= FEW_COLUMNS or n_off.sum() >= DENSITY * self.n * n_columns)

    @property
    def needs_bias(self) -> bool:
        """Text has features enough to do without."""
        return self.is_dense or bool((found := self.scaling(True)) and found.centres.any())

    def usual_unit(self) -> float:
        units, n_off = self._about(self._centres)
        return float(np.median(units[n_off > 0])) if n_off.any() else 1.0

    def scaling(self, centred: bool, unit_length: bool = False) -> Scaling | None:
        """Return None if no value would change. Only a model with a bias can be `centred`.

        Each column of a table gets a unit of its own. The values of text share one, in which
        their sizes mean something, as in TF-IDF: there only the columns that are plainly of
        another kind are brought into line. With `unit_length`, a typical row of real numbers gets
        the length 1, which matters where Ψ has further features whose value is 1.
        """
        centres = self._centres if centred else np.zeros(len(self.counts))
        spreads, n_off = self._about(centres)
        units, variances = spreads, n_off * spreads**2 / self.n
        if self._is_text:
            usual, is_sparse = self.usual_unit(), 2 * n_off <= self.n
            is_foreign = np.maximum(spreads, np.abs(centres)) > FOREIGN * usual
            is_foreign |= ~is_sparse & (spreads < usual / FOREIGN)
            is_foreign |= ~is_sparse & (variances > variances[is_sparse & ~is_foreign].sum())
            centres, units = centres * is_foreign, np.where(is_foreign, spreads / usual, 1)
        length = math.sqrt((variances / units**2).sum()) or 1.0
        if self.is_dense:
            is_off = unit_length and not self._has_two_values[n_off > 0].all()
        else:
            is_off = not PLAIN_LENGTHS[0] <= length <= PLAIN_LENGTHS[1]
        units = np.where(n_off > 0, units * length if is_off else units, 1.0)
        # A column of ones is a bias, and alone no reason to copy the rows.
        is_moved = (np.abs(centres) > SMALLEST_UNIT) & ((n_off > 0) | (centres != 1))
        return Scaling(centres, units) if is_moved.any() or (units != 1).any() else None

    @cached_property
    def _is_text(self) -> bool:
        """Most values of a sparse table are in full columns, or stand for categories."""
        n_off = self._about(self._centres)[1]
        is_tabular = (2 * n_off > self.n) | (self._has_two_values & (n_off >= FEW_ROWS))
        return not (self.is_dense or 2 * n_off[is_tabular].sum() >= n_off.sum())

    @cached_property
    def _has_two_values(self) -> Mask:
        n_zeros = self.n - self.counts
        has_only_ends: Mask = self.n_lows + self.n_highs == self.n
        return np.asarray(np.where(n_zeros > 0, self.lows == self.highs, has_only_ends))

    @cached_property
    def _centres(self) -> Floats:
        """The mean, but for a column with a background, which stays sparse.

        That is 0 or an extreme value, if most rows have it, or else the lower of two values.
        """
        n, n_zeros = self.n, self.n - self.counts
        zero_is_low, zero_is_high = (
            (n_zeros > 0) & (self.lows > 0),
            (n_zeros > 0) & (self.highs < 0),
        )
        low, n_low = (
            np.where(zero_is_low, 0, self.lows),
            np.where(zero_is_low, n_zeros, self.n_lows),
        )
        high = np.where(zero_is_high, 0, self.highs)
        n_high = np.where(zero_is_high, n_zeros, self.n_highs)
        return np.select(
            [2 * n_zeros > n, (2 * n_low > n) | self._has_two_values, 2 * n_high > n],
            [0.0, low, high],
            self.means * self.counts / n,
        )

    def _about(self, centres: Floats) -> tuple[Floats, Floats]:
        """Return the root mean square of the distances from the centres, and how many are not 0."""
        n_zeros = self.n - self.counts
        n_off = self.n - np.select(
            [centres == 0, centres == self.lows, centres == self.highs],
            [n_zeros, self.n_lows, self.n_highs],
        )
        squares = self.squares + self.counts * (self.means - centres) ** 2 + n_zeros * centres**2
        units = np.sqrt(squares / np.maximum(n_off, 1))
        varies = units > np.maximum(SMALLEST_UNIT, ROUNDING * np.abs(centres))
        return np.where(varies, units, 1.0), n_off * varies
