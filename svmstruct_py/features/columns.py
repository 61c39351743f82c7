"""The statistics of each feature, and the scaling that they call for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.base.columns import moments
from svmstruct_py.features.scaling import NO_LIMIT, Scaling

# Data is dense if it has few columns, or if this share of its cells is off the background.
FEW_COLUMNS, DENSITY = 64, 1 / 8
# One value in fewer rows than this may be chance, and not the sign of a category.
FEW_ROWS = 5
# In text, a unit that is this many times off the usual one is another kind of thing.
FOREIGN = 100.0
# The units of text lie closer than this factor between their quartiles.
UNIT_RANGE = 5.0
# Sparse rows whose length is in this range are taken as they are.
PLAIN_LENGTHS = 0.3, 100.0
SMALLEST_UNIT, ROUNDING = 1e-100, 1e-14
# An extreme is wild this many deviations from the other values, if few rows have it.
# It is then pulled in to the second distance.
WILD, TAME, WILD_SHARE = 20.0, 8.0, 0.05


class Moments(NamedTuple):
    """For each column: how many values, their mean, and their squared distances from it."""

    counts: Floats
    means: Floats
    squares: Floats

    @classmethod
    def of_copies(cls, values: Floats, counts: Floats) -> "Moments":
        return cls(counts, np.where(counts > 0, values, 0), np.zeros(len(counts)))

    @classmethod
    def pooled(cls, *parts: "Moments") -> "Moments":
        counts, means, squares = np.array(parts).transpose(1, 0, 2)
        mean = (counts * means).sum(axis=0) / np.maximum(count := counts.sum(axis=0), 1)
        return cls(count, mean, (squares + counts * (means - mean) ** 2).sum(axis=0))


@dataclass(eq=False, repr=False)
class Columns:
    """The statistics of each feature over `n` rows. All but `n` are of the values other than 0.

    The extremes are kept apart from the `inner` values, whose digits a wild one would swamp.
    """

    n: int
    inner: Moments
    lows: Floats
    n_lows: Floats
    highs: Floats
    n_highs: Floats

    @classmethod
    def of(cls, rows: FeatureRows) -> "Columns":
        found = moments(rows)
        return cls(rows.n_rows, Moments(*found[:3]), *found[3:])

    @classmethod
    def merge(cls, parts: Sequence["Columns"]) -> "Columns":
        low = np.min([part.lows for part in parts], axis=0)
        high = np.max([part.highs for part in parts], axis=0)
        ends = [end for part in parts for end in part._extremes]
        inner = (
            Moments.of_copies(end.means, end.counts * (low < end.means) * (end.means < high))
            for end in ends
        )
        n_low, n_high = (
            np.sum([end.counts * (end.means == value) for end in ends], axis=0)
            for value in (low, high)
        )
        pooled = Moments.pooled(*(part.inner for part in parts), *inner)
        return cls(sum(part.n for part in parts), pooled, low, n_low, high, n_high)

    @property
    def _extremes(self) -> tuple[Moments, Moments]:
        n_highs = self.n_highs * (self.highs > self.lows)
        return Moments.of_copies(self.lows, self.n_lows), Moments.of_copies(self.highs, n_highs)

    @cached_property
    def _given(self) -> Moments:
        return Moments.pooled(self.inner, *self._extremes)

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
        centres = self._centres if centred else np.zeros(len(self._given.counts))
        spreads, n_off = self._about(centres)
        has_wild, tame_means, tame_spreads = self._without_wild()
        if centred and not self._is_text:
            centres = np.where(has_wild, tame_means, centres)
            spreads = np.where(has_wild, tame_spreads, spreads)
        else:
            has_wild[:] = False
        units, variances = spreads, n_off * spreads**2 / self.n
        if self._is_text:
            usual, is_sparse = self.usual_unit(), 2 * n_off <= self.n
            is_foreign = np.maximum(spreads, np.abs(centres)) > FOREIGN * usual
            is_foreign |= (self._given.counts == self.n) | (
                ~is_sparse & (spreads < usual / FOREIGN)
            )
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
        limits = np.where(has_wild, TAME * spreads / units, NO_LIMIT)
        return Scaling(centres, units, limits) if is_moved.any() or (units != 1).any() else None

    def _without_wild(self) -> tuple[Mask, Floats, Floats]:
        """Find the columns with a wild extreme, such as -99999 for a missing value.

        Also return each column's mean and deviation without its rare extremes.
        """
        ends, n_ends = self._ends
        is_rare = (n_ends <= WILD_SHARE * self.n) & (self._centres == self._means)

        def unless_rare(part: Moments) -> Moments:
            return part._replace(counts=part.counts * ~(is_rare & (ends == part.means)).any(axis=0))

        zeros = Moments.of_copies(np.zeros(len(self.lows)), self.n - self._given.counts)
        tame = Moments.pooled(self.inner, *map(unless_rare, (zeros, *self._extremes)))
        deviations = np.sqrt(tame.squares / np.maximum(tame.counts, 1))
        is_wild = is_rare & (np.abs(ends - tame.means) > WILD * deviations)
        varies = deviations > np.maximum(SMALLEST_UNIT, ROUNDING * np.abs(tame.means))
        return is_wild.any(axis=0) & varies, tame.means, deviations

    @cached_property
    def _means(self) -> Floats:
        return self._given.means * self._given.counts / self.n

    @cached_property
    def _is_text(self) -> bool:
        """A sparse table has many units, or most of its values in full columns or categories."""
        units, n_off = self._about(self._centres)
        if self.is_dense:
            return False
        low, high = np.percentile(units[n_off > 0], [25, 75])
        is_tabular = (2 * n_off > self.n) | (self._has_two_values & (n_off >= FEW_ROWS))
        return bool(high <= UNIT_RANGE * low and 2 * n_off[is_tabular].sum() < n_off.sum())

    @cached_property
    def _has_two_values(self) -> Mask:
        n_zeros = self.n - self._given.counts
        has_only_ends: Mask = self.n_lows + self.n_highs == self.n
        return np.asarray(np.where(n_zeros > 0, self.lows == self.highs, has_only_ends))

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        """Return the lowest and the highest values, 0 included, and their counts."""
        n_zeros = self.n - self._given.counts
        is_zero = (n_zeros > 0) & np.array([self.lows > 0, self.highs < 0])
        ends = np.where(is_zero, 0, [self.lows, self.highs])
        return ends, np.where(is_zero, n_zeros, [self.n_lows, self.n_highs])

    @cached_property
    def _centres(self) -> Floats:
        """The mean, but for a column with a background, which stays sparse.

        That is 0 or an extreme value, if most rows have it. Rows of 0 and 1 stay as they are,
        and so a table of two-valued columns in other units becomes those rows.
        """
        ((low, high), (n_low, n_high)), n = self._ends, self.n
        is_binary = (self._has_two_values | (low == high)).all()
        if is_binary and (n - n_low).sum() <= self._given.counts.sum():
            return np.asarray(low)
        return np.select(
            [
                2 * (n - self._given.counts) > n,
                2 * n_high > n,
                (2 * n_low > n) | self._has_two_values,
            ],
            [0.0, high, low],
            self._means,
        )

    def _about(self, centres: Floats) -> tuple[Floats, Floats]:
        """Return the root mean square of the distances from the centres, and how many are not 0."""
        n_zeros = self.n - self._given.counts
        n_off = self.n - np.select(
            [centres == 0, centres == self.lows, centres == self.highs],
            [n_zeros, self.n_lows, self.n_highs],
        )
        counts, means, squares = self._given
        squares = squares + counts * (means - centres) ** 2 + n_zeros * centres**2
        units = np.sqrt(squares / np.maximum(n_off, 1))
        varies = units > np.maximum(SMALLEST_UNIT, ROUNDING * np.abs(centres))
        return np.where(varies, units, 1.0), n_off * varies
