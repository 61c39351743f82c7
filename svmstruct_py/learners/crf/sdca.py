"""Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013; Le Priol et al. 2018), damped.

Each example holds the marginals of some distribution over its outputs, and a number H that is at
most its entropy. With v = Σ price * (Ψ(truth) - E Ψ), the loss at any z is then at least

    Σ price * H - v·z.

A visit mixes in the model's own distribution at the weights that minimise that plus the penalty,
except that a common feature's are held near a `centre`, which follows them. So the examples of a
batch can all step at once. Those weights are soft(`moving`, l1 * steps), where

    moving = steps * v + (1 - l2 * steps) * centre,

in the units of `Damping`. Without an L1 term, a weight that is not damped is just v.
"""

import math
from collections.abc import Callable

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.limits import available_memory
from svmstruct_py.core.objective import dot
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.base.dense import add_and_multiply
from svmstruct_py.cython_ext.solvers.marginal_sweep import Batches, MarginalSweep
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.crf import schedule
from svmstruct_py.learners.crf.damping import Damping
from svmstruct_py.learners.crf.lbfgs import MEMORY
from svmstruct_py.learners.crf.penalty import LowerModel, soft
from svmstruct_py.learners.crf.posterior import NegativeLogPosterior
from svmstruct_py.learners.pieces import pieces_of

# With fewer examples, or fewer products in scoring one, L-BFGS is as quick.
FEWEST_EXAMPLES, FEWEST_PRODUCTS = 1000, 64
# Where L-BFGS is slow or its iterations are limited, so many times fewer examples will do.
PREFERENCE = 100
# So many marginals may be held, besides as many as the rows and L-BFGS's history have numbers.
SPARE_MARGINALS = 1 << 24
SWEEPS_A_STEP, SWEEPS_A_REVIEW = 8, 4
# The centre moves so many times in a sweep, by this share. A quicker one swings on noisy data.
STRIDES, PULL = 16, 0.25
# A review fails if this share of the last one's gap is left. Each failure halves the short steps.
SLOW, MOST_FAILURES = 0.95, 3
# Threads go back to Python this often, where Ctrl-C is seen.
BATCHES_A_CALL = 16
PIECES_A_THREAD = 6


def suits(objective: NegativeLogPosterior, is_preferred: bool = False) -> bool:
    likelihood, n_weights = objective.likelihoods[0], len(objective.support.indices)
    if (starts := likelihood.row_starts) is None:
        return False
    n_entries, width, n_singles = likelihood.sizes()
    n_marginals = int(starts[-1]) * width + len(objective.prices) * n_singles
    fewest = FEWEST_EXAMPLES / (PREFERENCE if is_preferred else 1)
    return (
        int(np.count_nonzero(objective.prices)) >= fewest
        and n_entries * width >= FEWEST_PRODUCTS * len(objective.prices)
        and n_marginals <= SPARE_MARGINALS + n_entries + 2 * MEMORY * n_weights
        and 16 * (n_marginals + n_entries) <= available_memory()
        and max(len(objective.w), int(np.diff(starts).max()) * width) < 1 << 30
    )


class Sdca:
    """`value` is the objective at `x`, the best weights so far, and `bound` the best dual."""

    def __init__(self, objective: NegativeLogPosterior) -> None:
        self.pool, self.prices = objective.pool, objective.prices
        self.penalty, self.unit = objective.penalty, objective.stiffness
        starts = objective.likelihoods[0].row_starts
        assert starts is not None
        self.lengths = np.diff(starts)
        self.examples = np.flatnonzero(self.prices * self.lengths)
        self.pieces = pieces_of(self.examples, self.pool.threads)
        self.n_batches = schedule.n_batches_for(len(self.examples))
        self.damping = Damping(objective, self.pieces, self.n_batches)
        self.rows = rows = self.damping.rows

        self.offsets = starts * rows.width + np.arange(len(starts)) * rows.n_singles
        self.marginals = np.zeros(self.offsets[-1])
        self.entropies, self.gaps = np.zeros((2, len(self.prices)))
        self.moving, self.v, self.best = rows.zeros(), rows.zeros(), rows.zeros()
        self.centre, self.changes = np.zeros(len(self.damping.steps)), np.zeros(0)
        self.value, self.bound, self.gap = math.inf, 0.0, 0.0
        self.n_sweeps = self.n_failures = 0

        self.segments = self._segments(len(objective.likelihoods))
        self.sweeps = [MarginalSweep(each, self) for each in objective.likelihoods]
        self.pool.share(MarginalSweep.start, self.sweeps, self.pieces)

    @property
    def x(self) -> Floats:
        return self.best[self.rows.places]

    def step(self, is_enough: Callable[[float, float], bool]) -> bool:
        """Sweep until a guess of the two bounds is enough, and measure the sweeps' mean.

        Return False if the method no longer pays.
        """
        if self.n_failures == MOST_FAILURES:
            return False
        total, lower = self.rows.zeros(), None
        for number in range(SWEEPS_A_STEP):
            self._sweep()
            add_and_multiply(total, 2**number, self.moving, total)
            primal, dual = self._review(), self.penalty.bound(self._offset(), self.v)
            if not math.isfinite(primal + dual):
                self.v[:] = self.entropies[:] = 0
                return False
            if self.damping.l1 or self.damping.l2 < 1:  # v then swings, and a mixture evens it out
                lower = lower or LowerModel(self.penalty, self._offset(), self.v.copy())
                lower.mix_in(self._offset(), self.v.copy())
                dual = lower.bound
            self.bound = max(self.bound, dual)
            if number and (self.n_failures == MOST_FAILURES or is_enough(primal, self.bound)):
                break
        total /= 2 ** (number + 1) - 1
        if (value := self._measure(x := self._weights(total))) < self.value:
            self.value, self.best = value, x
        return math.isfinite(self.value)

    def lower_model(self) -> tuple[float, Floats]:
        """Return the offset and v of the plane below the loss."""
        return self._offset(), self.v[self.rows.places]

    def state(self) -> State:
        centre = np.append(self.centre, self._weights(self.moving)[len(self.centre) :])
        by_weight = {"x": self.best, "v": self.v, "centre": centre}
        return (
            {name: each[self.rows.places] for name, each in by_weight.items()}
            | {name: getattr(self, name).copy() for name in ("marginals", "entropies", "gaps")}
            | {name: getattr(self, name) for name in ("bound", "gap", "n_sweeps", "n_failures")}
        )

    def restore(self, state: State, growth: float) -> None:
        """If C has grown, each example gives so much probability back to its truth that v stays."""
        if growth < 1:
            return
        centre, places = self.rows.zeros(), self.rows.places
        for name, own in (("x", self.best), ("v", self.v), ("centre", centre)):
            own[places] = stored.array(state[name], np.float64, len(places))
        self.centre[:] = centre[: len(self.centre)]
        self._follow()
        for name in ("marginals", "entropies", "gaps"):
            own = getattr(self, name)
            own *= 1 - 1 / growth
            own += stored.array(state[name], np.float64, len(own)) / growth
        self.value = self._measure(self.best)
        if growth == 1:
            self.bound, self.gap = stored.real(state["bound"]), stored.real(state["gap"])
            self.n_sweeps = stored.whole(state["n_sweeps"])
            self.n_failures = stored.whole(state["n_failures"], 0, MOST_FAILURES)

    def _review(self) -> float:
        """Find v after a sweep, count a failure to progress, and return a guess of the primal."""
        damped, steps, l2 = slice(len(self.centre)), self.damping.steps, self.damping.l2
        np.multiply(self.moving, self.unit, out=self.v)
        apart = self.moving[damped] - self.centre
        self.v[damped] = self.unit * (l2 * self.centre + apart / steps)
        self._follow()
        x, gaps = self._weights(self.moving), dot(self.prices, self.gaps)
        gap = gaps + self.unit * dot(lag := (x[damped] - self.centre) * (1 / steps - l2), lag) / 2
        if self.n_sweeps % SWEEPS_A_REVIEW == 0:
            if self.n_sweeps > SWEEPS_A_REVIEW and not 0 < gap < SLOW * self.gap:
                self.n_failures += 1
            self.gap = gap
        return self._offset() + gaps - dot(self.v, x) + self.penalty(x)

    def _follow(self) -> None:
        """Set `moving` from v, so that a restored run has the same."""
        damped, steps, l2 = slice(len(self.centre)), self.damping.steps, self.damping.l2
        np.divide(self.v, self.unit, out=self.moving)
        self.moving[damped] = self.centre + steps * (self.moving[damped] - l2 * self.centre)

    def _weights(self, moving: Floats) -> Floats:
        if not (l1 := self.damping.l1):
            return moving
        x, damped = soft(moving, l1), slice(len(self.centre))
        x[damped] = soft(moving[damped], l1 * self.damping.steps)
        return x

    def _measure(self, x: Floats) -> float:
        losses = np.zeros(len(self.prices))
        self.pool.share(lambda own, piece: own.measure(piece, x, losses), self.sweeps, self.pieces)
        return self.penalty(x) + dot(self.prices, losses)

    def _offset(self) -> float:
        return dot(self.prices, self.entropies)

    def _segments(self, count: int) -> Indices:
        """Share the dense rows out. A row's first entry in a batch misses the cache."""
        counts = self.damping.counts
        costs = np.cumsum(counts + 3 * np.minimum(counts, self.n_batches))
        cuts = np.searchsorted(costs, costs.max(initial=0) * np.arange(1, count) / count)
        return np.concatenate([[0], cuts, [len(counts)]])

    def _sweep(self) -> None:
        gaps = (np.maximum(self.gaps, 0) * self.prices)[self.examples] / self.lengths[self.examples]
        order = schedule.order_of(self.n_sweeps, self.examples, gaps)
        bounds = schedule.batch_bounds(self.n_sweeps, len(order), self.n_batches)
        pulls = np.where(np.diff(bounds * STRIDES // max(len(order), 1)), PULL, 0.0)
        offsets = np.append(0, np.cumsum(np.diff(self.offsets)[order]))
        if (room := np.diff(offsets[bounds]).max(initial=0)) > len(self.changes):
            self.changes = np.empty(2 * room)
        for first in range(0, len(pulls), BATCHES_A_CALL):
            own = bounds[first : first + BATCHES_A_CALL + 1]
            batches = Batches(
                order[own[0] : own[-1]],
                own - own[0],
                pulls[first : first + BATCHES_A_CALL],
                offsets[own[0] : own[-1] + 1],
                2**self.n_failures,
                PIECES_A_THREAD * len(self.sweeps),
                self.changes,
            )
            self.pool.share(MarginalSweep.work, self.sweeps, [batches] * len(self.sweeps))
        self.n_sweeps += 1
