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
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from svmstruct_py.core.box import Box
from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.base.dense import close_run, move_centre, open_run
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm.weights_in_use import WeightsInUse

FIRST_DAMPING, MOST_DAMPING = 4, 1024
# Threads share a vector in segments of this length, however many they are.
SEGMENT = 1 << 16


class Proximal:
    """Between runs, the working sets' w is the point to search at, which is the next centre.

    Their `sums` are then v, and in a run the centre. Before the first run, w is v.
    """

    def __init__(self, weights: WeightsInUse, pool: Pool, damped: bool, box: Box) -> None:
        self.weights, self.sets, self.pool, self.box = weights, weights.sets, pool, box
        self.damping, self.most_damping = (FIRST_DAMPING, MOST_DAMPING) if damped else (1, 1)
        self.has_sums, self.room = False, np.zeros(0)
        # Of the last run: the gap that the working sets held, ½‖v - w‖², and the passes made.
        self.held, self.lag, self.n_passes = 0.0, 0.0, 0
        self.earlier_gap = 0.0

    def run(self, passes: Iterator[float], n_early: int, enough: float) -> float:
        """Make `passes`, each of which yields the gap that it met, until that is down to `enough`.

        The new point is a mean of w over the passes after the early ones, as that has a lower
        primal than the last w, unless w has settled. Return its squared norm.
        """
        sets, damping, box = self.sets, self.damping, self.box
        self.weights.clear_unused()
        if not self.has_sums:
            self.hold(sets.w)
        w, centre = sets.w, sets.sums
        if len(self.room) < len(w):  # fresh pages are slow
            self.room = np.zeros(len(w) + len(w) // 4)
        mean = self.room[: len(w)]
        self._by_segment(open_run, [w, centre], damping)

        push = box.clip(w)  # the multipliers, over K
        sets.damping = damping
        for number, held in enumerate(passes):
            if box:
                w[box.places] -= push
                push = box.clip(w)
            self.held, self.n_passes = held, number + 1
            weight = 2 / (max(number - n_early, 0) + 2)
            moved = self._by_segment(move_centre, [w, centre, mean], damping, weight)
            self.lag = (damping - 1) ** 2 * moved / 2
            if self.held + self.lag <= enough:
                mean = centre
                break
        sets.damping = 1

        w[box.places] -= push
        self._by_segment(close_run, [w, centre, mean], damping)
        box.clip(w)  # against rounding, and for the weights that no constraint has
        return self._by_segment(dot, [w, w])

    def norm_term(self) -> float:
        """Return what the dual takes off Σ α bound: ½‖v‖², less what the box gives back."""
        sums = self.sets.sums
        given_back = self.box.squared_distance(sums[self.box.places])
        return (self._by_segment(dot, [sums, sums]) - given_back) / 2

    def hold(self, sums: Floats) -> None:
        """Take v, when the working sets' w is the centre."""
        self.sets.sums[:], self.has_sums = sums, True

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
        places, centre = self.weights.entries() if self.has_sums else (np.arange(0), np.zeros(0))
        return {"damping": self.damping, "places": places, "centre": centre}

    def restore(self, state: State) -> None:
        """Set the centre. `hold` must follow."""
        places = stored.array(state["places"], np.int64, None)
        self.weights.assign(places, stored.array(state["centre"], np.float64, len(places)))
        self.damping = stored.whole(state["damping"], 1, self.most_damping)

    def _by_segment(self, loop: Callable[..., Any], vectors: list[Floats], *rest: float) -> float:
        """Run a loop over the vectors on all threads, and add up what it returns."""
        if len(vectors[0]) <= SEGMENT:
            return loop(*vectors, *rest) or 0.0
        results: dict[int, float] = {}

        def run(at: int) -> None:
            results[at] = loop(*(vector[at : at + SEGMENT] for vector in vectors), *rest) or 0.0

        self.pool.each(run, range(0, len(vectors[0]), SEGMENT))
        return sum(results[at] for at in sorted(results))
