"""Passes over the working sets, with a proximal term that holds w near where it has been.

Where constraints overlap much, each step of coordinate ascent undoes part of the last, and
w jitters around the optimum. So a pass solves the problem with (K - 1)/2 ‖w - centre‖² added
to the primal, and the centre then moves to w (Rockafellar 1976). With v = Σ α ΔΨ,

    w = (v + (K - 1) centre) / K

so α takes steps K times as long, while w takes steps of the usual length. α has the same
bounds as ever, so the dual at v is a true bound. K is the damping, and 1 is plain ascent.

Bounds on weights have multipliers, which add to v. They are one more block of the dual, and its
exact step, after each pass, just clips w. The visits therefore know nothing of them.
"""

import math
from collections.abc import Iterator

import numpy as np

from svmstruct_py.core.box import Box
from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.base.dense import carry_over, move_centre
from svmstruct_py.cython_ext.solvers.working_sets import WorkingSets
from svmstruct_py.data_formats.models import stored

FIRST_DAMPING, MOST_DAMPING = 4, 1024
# The working sets are packed if that takes at most this many bytes for each entry of w.
PACKED_BYTES = 16


class Proximal:
    """Between runs, the working sets' w is the point to search at, which is the next centre.

    v is then kept here, as `sums` at `places`. Before the first run, w is v.
    """

    def __init__(self, sets: WorkingSets, pool: Pool, damped: bool, box: Box) -> None:
        self.sets, self.pool, self.box = sets, pool, box
        self.damping, self.most_damping = (FIRST_DAMPING, MOST_DAMPING) if damped else (1, 1)
        self.places: Indices | None = None
        self.sums = np.zeros(0)
        # Of the last run: the gap that the working sets held, ½‖v - w‖², and the passes made.
        self.held, self.lag, self.n_passes = 0.0, 0.0, 0
        self.earlier_gap = 0.0

    def run(self, passes: Iterator[float], n_early: int, enough: float) -> float:
        """Make `passes`, each of which yields the gap that it met, until that is down to `enough`.

        The new point is a mean of w over the passes after the early ones, as that has a lower
        primal than the last w, unless w has settled. Return its squared norm.
        """
        sets, damping = self.sets, self.damping
        packed = sets.pack(PACKED_BYTES * len(sets.w), self.pool.map, self.pool.threads)
        w = sets.w if packed is None else packed.w
        centre, mean = w.copy(), np.zeros(len(w))
        if self.places is not None:
            if packed is None:
                w[:] = 0
                w[self.places] = self.sums
            else:
                carry_over(self.places, self.sums, packed.places, w, sets.w)
            w += (damping - 1) * centre
            w /= damping

        box = self.box if packed is None else self.box.among(packed.places)
        push = box.clip(w)  # the multipliers, over K
        sets.damping = damping
        for number, held in enumerate(passes):
            if box:
                w[box.places] -= push
                push = box.clip(w)
            self.held, self.n_passes = held, number + 1
            weight = 2 / (max(number - n_early, 0) + 2)
            self.lag = (damping - 1) ** 2 * move_centre(w, centre, mean, damping, weight) / 2
            if self.held + self.lag <= enough:
                mean[:] = centre
                break
        sets.damping = 1

        w[box.places] -= push
        centre *= 1 - damping
        centre += damping * w
        w[:] = mean
        sets.unpack()
        if packed is None:
            self.hold(centre)
        else:
            self.places, self.sums = packed.places, centre
        if self.box:  # against rounding, and for the weights that no constraint has
            self.box.clip(mean := sets.w)
        return dot(mean, mean)

    def norm_term(self) -> float:
        """Return what the dual takes off Σ α bound: ½‖v‖², less what the box gives back."""
        assert self.places is not None
        values = np.zeros(len(self.box))
        values[np.isin(self.box.places, self.places)] = self.sums[
            self.box.among(self.places).places
        ]
        return (dot(self.sums, self.sums) - self.box.squared_distance(values)) / 2

    def hold(self, sums: Floats) -> None:
        """Take all of v, when the working sets' w is the centre."""
        self.places = np.flatnonzero((sums != 0) | (self.sets.w != 0))
        self.sums = sums[self.places]

    def adapt(self, gap: float) -> None:
        """Follow the number of passes in which the gap falls by a factor of e.

        The centre itself needs about K passes for that, so a K far above it is a brake. So is
        one that leaves most of the gap between v and w.
        """
        earlier, self.earlier_gap = self.earlier_gap, gap
        if not (gap > 0 and earlier > 0):
            return
        passes = self.n_passes / math.log(earlier / gap) if gap < earlier else math.inf
        if self.lag > self.held or passes < self.damping / 2:
            self.damping = max(self.damping // 2, 1)
        elif passes > 1.5 * self.damping:
            self.damping = min(2 * self.damping, self.most_damping)

    def state(self) -> State:
        places = np.zeros(0, np.int64) if self.places is None else self.places
        return {"damping": self.damping, "places": places, "centre": self.sets.w[places]}

    def restore(self, state: State) -> None:
        """Set the centre. `hold` must follow."""
        places = stored.array(state["places"], np.int64, None)
        self.sets.w[places] = stored.array(state["centre"], np.float64, len(places))
        self.damping = stored.whole(state["damping"], 1, self.most_damping)
