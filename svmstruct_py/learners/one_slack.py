"""The 1-slack cutting plane (Joachims, Finley and Yu 2009).

Each pass of the search gives one constraint: the mean of the examples' own. The
working set's optimum swings wildly from pass to pass, so the search is made part of
the way from the best weights so far towards it (Franc and Sonnenburg 2008).
"""

import math
from itertools import pairwise

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.cython_ext.joint_cuts import JointSweep, SparseVector
from svmstruct_py.data_formats import stored
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.engine import Task
from svmstruct_py.keeping import State
from svmstruct_py.learners import joint_qp
from svmstruct_py.learners.solver import Point, Solver
from svmstruct_py.objective import Objective, dot
from svmstruct_py.pool import Pool

MAX_IDLE = 30
# The QP is solved to this share of the current gap.
QP_SHARE = 0.05
MIN_REACH = 0.03
EXAMPLES_A_CALL = 2048


class OneSlack(Solver):
    name = "1-slack"
    default_max_iterations = 10_000

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        self.sweeps = [JointSweep(oracle, objective.shares) for oracle in self.oracles]
        self.cuts: list[SparseVector] = []
        self.images: list[Floats] = []  # under a kernel: each cut as the oracle would read it
        self.gram = np.zeros((0, 0))
        self.bounds, self.alpha, self.marked_alpha, self.idle = np.zeros((4, 0))
        self.best: Point | None = None
        self.best_primal = math.inf
        self.reach, self.trusts_primal = 1.0, task.exact and task.convex

    def start_near(self, w: Floats) -> Point:
        self.search_near(point := Point.at(w, None, *self._cut_at(w)))
        return point

    def search_near(self, point: Point) -> None:
        self.best, self.best_primal, self.reach = point, self._primal(point), MIN_REACH

    def iterate(self, gap: float) -> Point:
        if self.cuts:
            tolerance = QP_SHARE * gap / self.c
            if self.objective.hard:
                tolerance = 1e-9 * float(self.bounds.max())
            self.alpha = joint_qp.solve(self.gram, self.bounds, self.alpha, self.c, tolerance)
            self._prune()
        if self.best is None or not self.trusts_primal:
            w, coefficients = self._combine(self.alpha)
        else:
            w, coefficients = self._combine(self.reach * self.alpha)
            w += (1 - self.reach) * self.best.w
            if coefficients is not None and self.best.coefficients is not None:
                coefficients += (1 - self.reach) * self.best.coefficients
        point = Point.at(w, coefficients, *self._cut_at(w))
        if not self.trusts_primal:  # the lowest primal would just be the luckiest
            return point
        primal = self._primal(point)
        if self.best is None or primal < self.best_primal:
            self.best, self.best_primal = point, primal
            self.reach = min(self.reach * 1.3, 1.0)
        else:
            self.reach = max(self.reach * 0.7, MIN_REACH)
        return self.best

    def dual(self, recompute: bool = False) -> float:
        if not recompute:
            return joint_qp.value(self.gram, self.bounds, self.alpha)
        return dot(self.alpha, self.bounds) - self._squared_norm(self.alpha) / 2

    def n_constraints(self) -> int:
        return len(self.cuts)

    def members(self) -> tuple[Floats, Floats]:
        return self.alpha, self.gram.diagonal()

    def ray(self) -> tuple[float, float]:
        growth = np.maximum(self.alpha - self.marked_alpha, 0)
        self.marked_alpha = self.alpha.copy()
        return dot(growth, self.bounds), self._squared_norm(growth)

    def state(self) -> State:
        entries = [cut.entries() for cut in self.cuts]
        return {
            "name": self.name,
            "starts": offsets_of([len(values) for _, values in entries]),
            "indices": np.concatenate([indices for indices, _ in entries]),
            "values": np.concatenate([values for _, values in entries]),
            "images": np.array(self.images),
            "gram": self.gram,
            "columns": np.array([self.bounds, self.alpha, self.idle]),
            "reach": self.reach,
            "best": self.best and self.best.state(),
        }

    def restore(self, state: State, growth: float) -> None:
        starts, size = stored.array(state["starts"], np.int64, None), self.task.oracle.size_psi
        indices = stored.array(state["indices"], np.int64, None)
        values, n = stored.array(state["values"], np.float64, len(indices)), len(starts) - 1
        for first, end in pairwise(starts.tolist()):
            self.cuts.append(SparseVector.of(indices[first:end], values[first:end], size))
        if self.task.matrix is not None:
            self.images = [*stored.array(state["images"], np.float64, n, size)]
        self.gram = stored.array(state["gram"], np.float64, n, n)
        self.bounds, self.alpha, self.idle = stored.array(state["columns"], np.float64, 3, n)
        self.alpha, self.marked_alpha = min(growth, 1) * self.alpha.clip(0), np.zeros(n)
        if state["best"] is not None:
            self.search_near(Point.from_state(state["best"], self.task))
        self.reach = min(max(stored.real(state["reach"]), MIN_REACH), 1.0)

    def _primal(self, point: Point) -> float:
        """Under the hard margin, C is the cap: less slack beats any saving in norm."""
        return point.squared_norm / 2 + self.c * self.objective.mean_slack(point.slacks)

    def _squared_norm(self, factors: Floats) -> float:
        w, coefficients = self._combine(factors)
        return dot(w, w if coefficients is None else coefficients)

    def _combine(self, factors: Floats) -> tuple[Floats, Floats | None]:
        """Return a sum of the cuts, as a `Point` has it."""
        total = np.zeros(self.task.oracle.size_psi)
        for k in np.flatnonzero(factors):
            self.cuts[k].add_to(total, factors[k])
        if self.task.matrix is None:
            return total, None
        w = np.zeros(len(total))
        for k in np.flatnonzero(factors):
            w += factors[k] * self.images[k]
        return w, total

    def _cut_at(self, w: Floats) -> tuple[Floats, Floats]:
        slacks, bounds = np.zeros((2, self.task.oracle.n_examples))
        total = np.zeros(len(w))
        # Threads take runs of examples and are drained in turn, so the sum has one order.
        stride = EXAMPLES_A_CALL * len(self.sweeps)
        for at in range(0, len(self.examples), stride):
            runs = np.array_split(self.examples[at : at + stride], len(self.sweeps))
            self.pool.share(
                lambda _, job: job[0].run(job[1], w, slacks, bounds),
                self.sweeps,
                zip(self.sweeps, runs, strict=True),
            )
            for sweep in self.sweeps:
                sweep.drain(total)
        shares = self.objective.shares
        self._add(total, dot(shares, np.where(self.checked(slacks) > 0, bounds, 0)))
        if not self.task.exact and not self.objective.hard:
            # The working set may know a worse constraint than the search has just found.
            known = max(b - cut.dot(w) for b, cut in zip(self.bounds, self.cuts, strict=True))
            slacks += max(known - dot(shares, slacks), 0) / shares.sum()
        return slacks, bounds

    def _add(self, vector: Floats, bound: float) -> None:
        self.cuts.append(SparseVector(vector))
        if self.task.matrix is not None:
            self.images.append(vector := self.task.image(vector))
        self.gram = np.pad(self.gram, (0, 1))
        products = np.zeros(len(self.cuts))

        def multiply(_: object, numbers: range) -> None:
            for k in numbers:
                products[k] = self.cuts[k].dot(vector)

        n_workers = len(self.sweeps) if len(vector) > 10_000 else 1
        jobs = [range(first, len(self.cuts), n_workers) for first in range(n_workers)]
        self.pool.share(multiply, self.sweeps, jobs)
        self.gram[-1] = self.gram[:, -1] = products
        self.bounds = np.append(self.bounds, bound)
        self.alpha, self.marked_alpha, self.idle = (
            np.append(column, 0.0) for column in (self.alpha, self.marked_alpha, self.idle)
        )

    def _prune(self) -> None:
        self.idle = np.where(self.alpha > 0, 0, self.idle + 1)
        kept = np.flatnonzero(self.idle <= MAX_IDLE)
        if len(kept) < len(self.cuts):
            self.cuts = [self.cuts[k] for k in kept]
            self.images = self.images and [self.images[k] for k in kept]
            self.gram = self.gram[np.ix_(kept, kept)]
            self.bounds, self.alpha, self.marked_alpha, self.idle = (
                column[kept] for column in (self.bounds, self.alpha, self.marked_alpha, self.idle)
            )
