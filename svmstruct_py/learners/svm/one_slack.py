"""The 1-slack cutting plane (Joachims, Finley and Yu 2009).

Each pass of the search gives one constraint: the mean of the examples' own. The
working set's optimum swings wildly from pass to pass, so the search is made part of
the way from the best weights so far towards it (Franc and Sonnenburg 2008).

Where the search can be narrowed, several steps on a shortlist of rows come between two
full passes. Their constraints hold, so the dual is true; only a full pass gives a primal.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Shrinking, Task
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.solvers.joint_cuts import JointSweep
from svmstruct_py.cython_ext.solvers.quick_steps import QuickSteps
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm import joint_qp
from svmstruct_py.learners.svm.joint_set import JointSet
from svmstruct_py.learners.svm.solver import Point, Solver

# The QP is solved to this share of the current gap.
QP_SHARE = 0.05
MIN_REACH = 0.03
EXAMPLES_A_CALL = 2048
# Between two full passes come a few runs of steps on a shortlist. They end when the gap there is
# a share of the last full pass's, or of the one that ends the training.
QUICK_STEPS, MOST_RUNS, QUICK_SHARE, FINAL_SHARE = 16, 4, 0.2, 0.8
# Such steps do best with a looser QP, a longer reach and fewer idle cuts.
QUICK_QP_SHARE, QUICK_REACH, QUICK_IDLE = 0.2, 0.1, 10
# Poor weights get most rows wrong, so a shortlist is held to a length, which doubles each time.
FIRST_ROWS = 256


class OneSlack(Solver):
    name = "1-slack"
    default_max_iterations = 10_000

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        # The QP itself keeps to hard constraints, so they need no price.
        self.kept = None if objective.hard else task.hard
        if self.kept:
            self.objective = replace(objective, shares=self.kept.excused(objective.shares))
            self.examples = np.flatnonzero(self.objective.shares)
        self.shares = self.objective.shares.copy()  # of each example's constraint in the next cut
        self.sweeps = [JointSweep(oracle, self.shares) for oracle in self.oracles]
        self.cuts = JointSet(task, pool, len(self.sweeps), self.kept)
        stride = EXAMPLES_A_CALL * len(self.sweeps)
        self.rounds = [
            np.array_split(self.examples[at : at + stride], len(self.sweeps))
            for at in range(0, len(self.examples), stride)
        ]
        self.best: Point | None = None
        self.reach, self.trusts_primal = 1.0, task.exact and task.convex
        # Under a kernel the cost is in the constraints, and not in the search.
        self.shrinking = task.shrinking if task.matrix is None else None
        self.shortlist: Mask = np.zeros(task.scale.n_parts, bool)
        self.most_rows = FIRST_ROWS

    def start_near(self, w: Floats) -> Point:
        self.search_near(point := self._search(w, None))
        return point

    def follow(self, earlier: Solver, point: Point) -> Point:
        """Each cut involves every example, so none is kept."""
        self.search_near(found := self._search(point.oracle_w(), point.coefficients))
        return found

    def search_near(self, point: Point) -> None:
        self.best = self.evaluate(self.kept.nearest(point.w)) if self.kept else point
        self.reach = MIN_REACH

    def iterate(self, gap: float) -> Point:
        self.cuts.prune()
        found = earlier = self.best
        if self.shrinking and 0 < np.count_nonzero(self.shortlist) < len(self.shortlist) / 2:
            found = self._step_quickly(self.shrinking, gap)
        if found is None or found is earlier:
            found = self._step(earlier, gap)
        else:
            found = self._better(earlier, self._search(found.w, None))
        if self.shrinking:
            # If the shortlist has misled, it only grows, so it cannot do so for ever.
            active = self.shrinking.active_rows(self.most_rows)
            self.shortlist = active | (self.shortlist & (found is earlier))
            self.most_rows = min(2 * self.most_rows, len(active))
        if self.trusts_primal:  # or else the lowest primal would just be the luckiest
            self.best = found
        return found

    def dual(self, recompute: bool = False) -> float:
        cuts = self.cuts
        if not recompute and cuts.optimum is None:
            return joint_qp.value(cuts.gram, cuts.bounds, cuts.alpha)
        return cuts.dual()

    def n_constraints(self) -> int:
        return len(self.cuts)

    def members(self) -> tuple[Floats, Floats]:
        return self.cuts.alpha, self.cuts.gram.diagonal()

    def ray(self) -> tuple[float, float]:
        cuts = self.cuts
        growth = np.maximum(cuts.alpha - cuts.marked_alpha, 0)
        cuts.marked_alpha[:] = cuts.alpha
        return dot(growth, cuts.bounds), cuts.squared_norm(growth)

    def state(self) -> State:
        return {
            "name": self.name,
            **self.cuts.state(),
            "reach": self.reach,
            "best": self.best and self.best.state(),
        }

    def restore(self, state: State, growth: float) -> None:
        self.cuts.restore(state, min(growth, 1))
        if state["best"] is not None:
            self.search_near(Point.from_state(state["best"], self.task))
        self.reach = min(max(stored.real(state["reach"]), MIN_REACH), 1.0)

    def _step_quickly(self, shrinking: Shrinking, gap: float) -> Point | None:
        """Return the best point as far as the shortlist can tell."""
        point, wanted = self.best, QUICK_SHARE * gap
        shrinking.restrict(self.shortlist)
        try:
            for _ in range(MOST_RUNS):
                point = self._step(point, gap)
                allowed = self.stopping.allowed_gap(self.c, self._primal(point))
                point, gap = self._step_on(point, gap, wanted := max(wanted, FINAL_SHARE * allowed))
                self.cuts.prune(QUICK_IDLE)
                if gap <= wanted:
                    break
        finally:
            shrinking.restrict(None)
        return point

    def _step_on(self, point: Point, gap: float, wanted: float) -> tuple[Point, float]:
        """Make a run of steps; in compiled code, if the last was a plain one. Return their gap."""
        objective = self.objective
        if objective.hard or objective.rule.squared or self.cuts.optimum is not None:
            for _ in range(QUICK_STEPS):
                point = self._step(point, gap)
            return point, -np.inf
        steps = self._quick_steps
        steps.start(point.w, point.slacks[0], point.bounds[0], self.reach, gap)
        self.cuts.grow(steps, QUICK_STEPS, wanted)
        self.reach = steps.reach
        if not np.array_equal(w := steps.w, point.w):
            point = Point.at(w, None, np.array([steps.slack]), np.array([steps.bound]))
        return point, steps.gap

    @cached_property
    def _quick_steps(self) -> QuickSteps:
        return QuickSteps(self.task.oracle, self.c, QUICK_REACH, QUICK_QP_SHARE)

    def _step(self, centre: Point | None, gap: float) -> Point:
        """Search between `centre` and the working set's optimum; return the better point."""
        cuts = self.cuts
        if len(cuts):
            hard = self.objective.hard
            cuts.solve(self.c, 1e-9 * float(cuts.bounds.max()) if hard else QP_SHARE * gap / self.c)
        if centre is None or not self.trusts_primal:
            centre, reach, (w, coefficients) = None, 1.0, cuts.zeros()
        else:
            reach, w = self.reach, (1 - self.reach) * centre.w
            coefficients = None if self.task.matrix is None else (1 - reach) * centre.weights
        cuts.add_optimum(reach, w, coefficients)
        point = self._better(centre, self._search(w, coefficients))
        self.reach = max(reach * 0.7, MIN_REACH) if point is centre else min(reach * 1.3, 1.0)
        return point

    def _better(self, old: Point | None, new: Point) -> Point:
        return new if old is None or self._primal(new) < self._primal(old) else old

    def _primal(self, point: Point) -> float:
        """Under the hard margin, C is the cap: less slack beats any saving in norm."""
        slacks = point.slacks**2 if self.objective.rule.squared else point.slacks
        return point.squared_norm / 2 + self.c * self.objective.mean_slack(slacks)

    def _search(self, w: Floats, coefficients: Floats | None) -> Point:
        """Search at `w`, and add the constraint found. For squared slacks, that is a tangent."""
        shares, offset = self.objective.shares, 0.0
        w = self.kept.nearest(w) if self.kept else w
        if squared := self.objective.rule.squared:
            slacks = self.measure(w)[0]
            self.shares[:], offset = 2 * shares * slacks, dot(shares, slacks**2)
        total, slacks, bounds = self._sweep(w)
        self.cuts.add(total, dot(self.shares, np.where(slacks > 0, bounds, 0)) - offset)
        if self.task.may_miss and not self.objective.hard and not squared:
            # The working set may know a worse constraint than the search has just found.
            known = float(np.max(self.cuts.bounds - self.cuts.multiply(w)))
            n, missed = len(self.task.costs), max(known - dot(shares, slacks), 0)
            slacks[:n] += missed / shares[:n].sum()
        return Point.at(w, coefficients, slacks, bounds)

    def _sweep(self, w: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the sum of the violated constraints, and each example's slack and bound."""
        slacks, bounds = np.zeros((2, self.task.oracle.n_examples))
        total = np.zeros(len(w))
        # Threads take runs of examples and are drained in turn, so the sum has one order.
        for runs in self.rounds:
            if len(runs) == 1:
                self.sweeps[0].run(runs[0], w, slacks, bounds)
            else:
                self.pool.share(
                    lambda _, job: job[0].run(job[1], w, slacks, bounds),
                    self.sweeps,
                    zip(self.sweeps, runs, strict=True),
                )
            for sweep in self.sweeps:
                sweep.drain(total)
        return total, self.checked(slacks), bounds
