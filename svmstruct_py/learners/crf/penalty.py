"""The elastic net, and the lower bounds on an optimum that it gives."""

from typing import NamedTuple

import numpy as np

from svmstruct_py.core.objective import dot
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.base.dense import add_and_multiply

MOST_NEWTON_STEPS = 30
# Of a new lower model in a mixture, where the best share has no closed form.
SHARES = [2.0**-k for k in range(8)]


class Penalty(NamedTuple):
    """l1 ‖x‖₁ + l2 ½‖x‖²."""

    l1: float = 0.0
    l2: float = 1.0

    @property
    def is_quadratic(self) -> bool:
        return not self.l1 and self.l2 > 0

    def __call__(self, x: Floats) -> float:
        return self.l2 * dot(x, x) / 2 + (self.l1 and self.l1 * float(np.abs(x).sum()))

    def bound(self, offset: float, v: Floats) -> float:
        """Bound the least of the penalty plus a loss that is at least  offset - v·z  at each z.

        A loss is not negative, so any share θ of that plane lies below it too. The bound is
        θ offset - ‖soft(θ v, l1)‖² / 2 l2.  With l2 = 0 only a θ that leaves soft() at 0 will do.
        """
        if self.is_quadratic:
            return offset - dot(v, v) / (2 * self.l2)
        sizes = np.abs(v)
        if not self.l2:
            largest = float(sizes.max(initial=0))
            return offset if largest <= self.l1 else offset * self.l1 / largest
        share = 1.0
        for _ in range(MOST_NEWTON_STEPS):
            if not len(sizes := sizes[share * sizes > self.l1]):
                break
            root = (self.l2 * offset + self.l1 * float(sizes.sum())) / dot(sizes, sizes)
            if not 0 <= root < share:
                break
            share = root
        excess = np.maximum(share * sizes - self.l1, 0)
        return share * offset - dot(excess, excess) / (2 * self.l2)


GAUSSIAN = Penalty()


def soft(values: Floats, threshold: float | Floats) -> Floats:
    """Move each value towards 0 by the threshold, but not past it."""
    return values - np.clip(values, -threshold, threshold)


class LowerModel:
    """The best mixture so far of planes  offset - v·z  below a loss (Drusvyatskiy et al. 2018)."""

    def __init__(self, penalty: Penalty, offset: float, v: Floats) -> None:
        self.penalty, self.offset, self.v = penalty, offset, v
        self.bound = penalty.bound(offset, v)

    def mix_in(self, offset: float, v: Floats) -> None:
        """That spoils `v`."""
        rise, distance = offset - self.offset, add_and_multiply(v, -1, self.v, v)
        if not self.penalty.is_quadratic:
            share = self._tried_share(rise, v)
        elif distance:
            share = min(max((self.penalty.l2 * rise - dot(self.v, v)) / distance, 0), 1)
        else:
            share = float(rise > 0)
        add_and_multiply(self.v, share, v, v)
        self.offset += share * rise
        self.bound = self.penalty.bound(self.offset, self.v)

    def _tried_share(self, rise: float, change: Floats) -> float:
        matters = np.maximum(np.abs(self.v), np.abs(self.v + change)) > self.penalty.l1
        v, change, best, chosen = self.v[matters], change[matters], self.bound, 0.0
        for share in SHARES:
            if (bound := self.penalty.bound(self.offset + share * rise, v + share * change)) > best:
                best, chosen = bound, share
            elif chosen:
                break
        return chosen
