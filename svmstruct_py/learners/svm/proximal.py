"""Passes over the working sets, with a proximal term that holds w near where it has been.

Where constraints overlap much, each step of coordinate ascent undoes part of the last, and
w jitters around the optimum. So a pass solves the problem with (K - 1)/2 ‖w - centre‖² added
to the primal, and the centre then moves to w (Rockafellar 1976). With v = Σ α ΔΨ,

    w = (v + (K - 1) centre) / K

so α takes steps K times as long, while w takes steps of the usual length. α has the same
bounds as ever, so the dual at v is a true bound. K is the damping, and 1 is plain ascent.

Groups of working sets are visited at once, each on a copy of w. A weight that n groups move has
the damping n K, and takes the mean of their changes: this is consensus ADMM in its general form
(Boyd et al. 2011, section 7.2). Most sparse features occur in one group, and lose nothing by it.
The number of groups follows from the data alone, so the result does not depend on the threads.

Bounds on weights have multipliers, which add to v. They are one more block of the dual, and its
exact step, after each pass, just clips w. The visits therefore know nothing of them.
"""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from svmstruct_py.core.box import Box
from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.joining import Copies
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm.weights_in_use import WeightsInUse

FIRST_DAMPING, MOST_DAMPING = 4, 1024
# With this share of the gap in the working sets, it is the visits that are slow.
HELD = 0.9
# Dense features are in every group, so more groups would only shorten the steps.
MOST_GROUPS, MOST_IF_DENSE = 8, 2
# Each group's copy of w is read and written once a pass, and counts as at least so many bytes.
GROUP_BYTES = 1 << 20
# Of the length of v. Constraints that have come and gone leave so little in it.
NOISE = 1e-14
# Threads share a vector in segments of this length, however many they are.
SEGMENT = 1 << 16


class Proximal:
    """Between runs, the working sets' w is the point to search at, which is the next centre.

    Their `sums` are v. Before the first run, w is v.
    """

    def __init__(self, weights: WeightsInUse, pool: Pool, damped: bool, box: Box) -> None:
        self.weights, self.sets, self.pool, self.box = weights, weights.sets, pool, box
        self.damping, self.most_damping = (FIRST_DAMPING, MOST_DAMPING) if damped else (1, 1)
        self.length: float | None = None  # of v, once the sums hold it
        self.room, self.shares = np.zeros((0, 0)), np.zeros(0, np.float32)
        self.most_groups = 1 if box else MOST_GROUPS
        self.held = self.lag = 0.0  # of the last pass: the working sets' gap, and ½‖v - w‖²
        self.earlier_gap, self.n_passes = 0.0, 0  # when K was last judged, and the passes since

    def run(
        self,
        visit: Callable[[Sequence[Floats]], float],
        passes: Iterable[int],
        averaged: bool,
        enough: float,
    ) -> float:
        """Make passes, until the gap that `visit` meets on the copies is down to `enough`.

        If `averaged`, the new point is a mean of w that favours the later passes, as that has a
        lower primal than the last w, unless w has settled. Return its squared norm.
        """
        sets, box = self.sets, self.box
        self.weights.enter_slots()
        if self.length is None:
            self.hold(sets.w)
        w, n_groups = sets.w, self._count_groups()
        # Sharing damps the common weights too, so K itself can be less.
        room, sets.damping = self._room_for(n_groups), max(self.damping / math.sqrt(n_groups), 1)
        mean, *copies = room[:, : len(w)]
        joint = Copies(w, sets.sums, room, self.shares, sets.damping)
        self._by_segment(joint.open, NOISE * (self.length or 0))

        push = box.clip(copies[0])  # the multipliers, over K
        for number in passes:
            self.held, self.n_passes = visit(copies), self.n_passes + 1
            copies[0][box.places] -= push
            push = box.clip(copies[0])
            self.lag = self._by_segment(joint.join, 3 / (number + 3) if averaged else 1)
            if self.held + self.lag <= enough:
                mean = w
                break
        sets.sums[box.places] -= sets.damping * push
        sets.damping = 1

        self._by_segment(lambda first, end: np.copyto(w[first:end], mean[first:end]))
        box.clip(w)  # against rounding, and for the weights that no constraint has
        return self._squared_norm(w)

    def norm_term(self) -> float:
        """Return what the dual takes off Σ α bound: ½‖v‖², less what the box gives back."""
        sums = self.sets.sums
        self.length = math.sqrt(squared_norm := self._squared_norm(sums))
        return (squared_norm - self.box.squared_distance(sums[self.box.places])) / 2

    def hold(self, sums: Floats) -> None:
        """Take v, when the working sets' w is the centre."""
        self.sets.sums[:], self.length = sums, math.sqrt(self._squared_norm(sums))

    def adapt(self, gap: float) -> None:
        """Follow the number of passes in which the gap falls by a factor of e.

        The centre itself needs about K passes for that, so a K far above it is a brake. So is
        one that leaves most of the gap between v and w. A larger K helps only the visits, so the
        working sets must hold the gap. A change of K jolts w, and is judged only after K passes.
        """
        if self.earlier_gap > 0 and self.n_passes < self.damping:
            return
        earlier, n_passes, self.earlier_gap, self.n_passes = self.earlier_gap, self.n_passes, gap, 0
        if not (gap > 0 and earlier > 0):
            return
        passes = n_passes / math.log(earlier / gap) if gap < earlier else math.inf
        is_held = self.held > HELD * gap
        if is_held and gap >= earlier:  # the groups may be working against each other
            self.most_groups = max(self._count_groups() // 2, 1)
        if self.lag > self.held or passes < self.damping / 2:
            self.damping = max(self.damping // 2, 1)
        elif passes > 1.5 * self.damping and is_held:
            self.damping = min(2 * self.damping, self.most_damping)

    def state(self) -> State:
        has_run = self.length is not None
        places, centre = self.weights.entries() if has_run else (np.arange(0), np.zeros(0))
        return {"damping": self.damping, "places": places, "centre": centre}

    def restore(self, state: State, growth: float) -> None:
        """Set the centre. `hold` must follow. A damping suits only the C that it was found for."""
        places = stored.array(state["places"], np.int64, None)
        self.weights.assign(places, stored.array(state["centre"], np.float64, len(places)))
        damping = stored.whole(state["damping"], 1, self.most_damping)
        self.damping = damping if growth == 1 else min(FIRST_DAMPING, self.most_damping)

    def _count_groups(self) -> int:
        """Without damping, one group is plain ascent, which is sure to converge."""
        if self.damping == 1:
            return 1
        sets = self.sets
        n_bytes = sets.n_bytes + (4 * sets.n_slots if sets.slots else 0)
        n_groups = math.isqrt(2 * n_bytes // max(sets.w.nbytes, GROUP_BYTES))
        n_groups = min(max(n_groups, 1), self.most_groups)
        n_groups = n_groups if sets.slots else min(n_groups, MOST_IF_DENSE)
        return 1 << n_groups.bit_length() - 1  # which cores share evenly

    def _room_for(self, n_groups: int) -> Floats:
        """Fresh pages are slow, so the arrays have room for more slots."""
        size, (n_rows, capacity) = len(self.sets.w), self.room.shape
        if n_rows <= n_groups or capacity < size:
            capacity = size + size // 4 * bool(self.sets.slots)
            self.room = np.zeros((n_groups + 1, capacity))
            kept = self.shares[:capacity]
            self.shares = np.concatenate([kept, np.ones(capacity - len(kept), np.float32)])
        return self.room[: n_groups + 1]

    def _squared_norm(self, vector: Floats) -> float:
        return self._by_segment(lambda first, end: dot(vector[first:end], vector[first:end]))

    def _by_segment(self, loop: Callable[..., float | None], *rest: float) -> float:
        """Run a loop over each segment's first and end, on all threads, and add up its results."""
        starts = range(0, len(self.sets.w), SEGMENT)
        results = dict.fromkeys(starts, 0.0)

        def run(at: int) -> None:
            results[at] = loop(at, at + SEGMENT, *rest) or 0.0

        self.pool.each(run, starts)
        return sum(results.values())
