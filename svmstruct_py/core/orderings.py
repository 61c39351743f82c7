"""Rows in the order of their scores, within groups. Rows that tie form one step."""

from dataclasses import dataclass

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices


@dataclass(eq=False, repr=False)
class Ordering:
    """Steps run from each group's best score down. A step holds the ranks `above` to `through`."""

    starts: Indices  # of the groups, among the rows
    order: Indices
    firsts: Indices  # of the steps, in `order`
    groups: Indices
    above: Indices
    through: Indices

    @classmethod
    def of(cls, scores: Floats, starts: Indices) -> "Ordering":
        groups = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        order = np.lexsort((-scores, groups))
        is_first = np.append(True, scores[order][1:] != scores[order][:-1])
        is_first[starts[:-1]] = True
        firsts = np.flatnonzero(is_first)
        groups = groups[firsts]
        ends = np.append(firsts[1:], len(scores))
        return cls(starts, order, firsts, groups, firsts - starts[groups], ends - starts[groups])

    def by_step(self, values: Floats) -> Floats:
        return np.add.reduceat(values[self.order], self.firsts)

    def by_group(self, by_step: Floats) -> Floats:
        return np.asarray(np.bincount(self.groups, by_step), np.float64)

    def so_far(self, by_step: Floats) -> Floats:
        """Sum each step's value with those above it in its group."""
        totals = self.by_group(by_step)
        return np.cumsum(by_step) - (np.cumsum(totals) - totals)[self.groups]

    def discounted(self, values: Floats, discounts: Floats) -> Floats:
        """Sum each group's values, each times its rank's discount. Ties share their ranks."""
        totals = np.append(0, np.cumsum(discounts))
        shares = totals.take(self.through, mode="clip") - totals.take(self.above, mode="clip")
        return self.by_group(self.by_step(values) * shares / (self.through - self.above))

    def average_precision(self, relevant: Floats) -> Floats:
        """The mean, over a group's relevant rows, of the precision through their step; else 0."""
        hits = self.by_step(relevant)
        totals = self.by_group(hits)
        return self.by_group(hits * self.so_far(hits) / self.through) / np.maximum(totals, 1)

    def reciprocal_rank(self, relevant: Floats) -> Floats:
        """1 over the rank of a group's first relevant row, on average over the orders of ties."""
        hits, sizes = self.by_step(relevant), self.through - self.above
        steps = np.flatnonzero((hits > 0) & (self.so_far(hits) == hits))
        # The first of h relevant rows among m follows k others in C(m - 1 - k, h - 1) ways.
        n_places = sizes[steps] - hits[steps].astype(np.int64) + 1
        k = np.arange(n_places.sum()) - np.repeat(np.cumsum(n_places) - n_places, n_places)
        steps = np.repeat(steps, n_places)
        m, h = sizes[steps], hits[steps].astype(np.int64)
        logs = np.append(0, np.cumsum(np.log(np.arange(1, sizes.max() + 1))))  # of factorials
        chances = h * np.exp((logs[m - 1 - k] - logs[m]) + (logs[m - h] - logs[m - h - k]))
        values = chances / (self.above[steps] + k + 1)
        return np.minimum(np.bincount(self.groups[steps], values, len(self.starts) - 1), 1.0)
