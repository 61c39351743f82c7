"""The 1-slack working set: constraints  cut·w >= bound - slack,  and their products."""

from itertools import pairwise

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.hard_constraints import HardConstraints
from svmstruct_py.core.objective import dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.active_set import ActiveSet
from svmstruct_py.cython_ext.solvers.joint_cuts import SparseCut, add_each, multiply_each
from svmstruct_py.cython_ext.solvers.quick_steps import QuickSteps
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.learners.svm import joint_qp

MAX_IDLE = 30
# Shorter vectors are multiplied on one thread.
LONG_VECTOR = 10_000
# Products square the cuts' conditioning. Where their rounding, as a share of the terms, is more
# than the tolerance, the QP is solved from the cuts themselves, if they have so few entries.
ROUNDING, MOST_ENTRIES = 1e-14, 2_000_000
# The least such tolerance, as a share of the largest bound.
LEAST = 1e-12
# With more weights than this, hard constraints and α are solved for in turn, so many times.
MOST_DENSE, TURNS = 200, 10


class JointSet:
    """`idle` counts the solves since a constraint's α was last above 0.

    The `hard` constraints are part of its QP.
    """

    def __init__(
        self, task: Task, pool: Pool, n_workers: int, hard: HardConstraints | None = None
    ) -> None:
        self.task, self.pool, self.hard = task, pool, hard
        self.hard_rows, self.hard_bounds = np.zeros((0, task.oracle.size_psi)), np.zeros(0)
        if hard and task.oracle.size_psi <= MOST_DENSE:
            self.hard_rows, self.hard_bounds = hard.dense()
        self.hard_alpha = np.zeros(len(self.hard_bounds))
        self.n_workers = n_workers if task.oracle.size_psi > LONG_VECTOR else 1
        self.cuts: list[SparseCut] = []
        self.images: list[Floats] = []  # under a kernel: each cut as the oracle would read it
        self.gram, self.active = np.zeros((0, 0)), ActiveSet()
        self._hold(np.zeros((4, 0)))
        self.optimum: Floats | None = None  # w, where the sum of the cuts would cancel

    def __len__(self) -> int:
        return len(self.cuts)

    def add(self, vector: Floats, bound: float) -> None:
        self.cuts.append(SparseCut(vector))
        if self.task.matrix is not None:
            self.images.append(vector := self.task.image(vector))
        self._resize(len(self))
        self.bounds[-1] = bound
        self.gram[-1] = self.gram[:, -1] = self.multiply(vector)

    def grow(self, steps: QuickSteps, n_steps: int, wanted_gap: float) -> None:
        """Take some steps, each of which solves the QP in the dual and adds a cut."""
        self._resize(len(self) + n_steps)
        steps.run(self.cuts, self.gram, self.columns, self.active, wanted_gap)
        self._resize(len(self))

    def multiply(self, vector: Floats) -> Floats:
        """Return each cut's product with `vector`."""
        if (n := self.n_workers) == 1:
            return multiply_each(self.cuts, vector)
        products = np.empty(len(self))

        def fill(_: int, first: int) -> None:
            products[first::n] = multiply_each(self.cuts[first::n], vector)

        self.pool.share(fill, range(n), range(n))
        return products

    def solve(self, cap: float, tolerance: float) -> None:
        terms = dot(self.alpha, np.sqrt(np.abs(self.gram.diagonal())))
        is_small = self.task.matrix is None and len(self) * self.task.oracle.size_psi < MOST_ENTRIES
        gap = cap * max(tolerance, LEAST * float(self.bounds.max()))
        if len(self.hard_bounds) or (is_small and not self.hard and ROUNDING * terms**2 > gap):
            self._solve_in_primal(cap, gap)
            return
        self.optimum = None
        if self.hard is None:
            self._solve_in_dual(self.bounds, cap, tolerance)
        else:
            for _ in range(TURNS):
                push = self.hard.nearest(total := self._total()) - total
                self._solve_in_dual(self.bounds - self.multiply(push), cap, tolerance)
            self.optimum = self.hard.nearest(self._total())
        self.idle += 1
        self.idle[self.alpha > 0] = 0

    def add_optimum(self, share: float, w: Floats, coefficients: Floats | None) -> None:
        """Add a share of the last solve's weights."""
        if self.optimum is None:
            self.add_sum(share * self.alpha, w, coefficients)
        else:
            w += share * self.optimum

    def prune(self, max_idle: int = MAX_IDLE) -> None:
        kept = np.flatnonzero(self.idle <= max_idle)
        if len(kept) < len(self):
            self.cuts = [self.cuts[k] for k in kept.tolist()]
            self.images = self.images and [self.images[k] for k in kept]
            self.gram = self.gram.take(kept, 0).take(kept, 1)
            self._hold(self.columns.take(kept, 1))
            self.active.renumber(kept)

    def add_sum(self, factors: Floats, w: Floats, coefficients: Floats | None) -> None:
        """Add a sum of the cuts to weights, held as a `Point` has them."""
        add_each(self.cuts, factors, w if coefficients is None else coefficients)
        if coefficients is not None:
            for k in np.flatnonzero(factors):
                w += factors[k] * self.images[k]

    def zeros(self) -> tuple[Floats, Floats | None]:
        size = self.task.oracle.size_psi
        return np.zeros(size), None if self.task.matrix is None else np.zeros(size)

    def dual(self) -> float:
        """Return the QP's dual, from the cuts themselves."""
        if self.hard is None:
            return dot(self.alpha, self.bounds) - self.squared_norm(self.alpha) / 2
        if not len(self.hard_bounds):
            w = self.hard.nearest(total := self._total())
            return dot(self.alpha, self.bounds) + dot(w, w / 2 - total)
        w = self._total() + self.hard_alpha @ self.hard_rows
        return dot(self.alpha, self.bounds) + dot(self.hard_alpha, self.hard_bounds) - dot(w, w) / 2

    def squared_norm(self, factors: Floats) -> float:
        w, coefficients = self.zeros()
        self.add_sum(factors, w, coefficients)
        return dot(w, w if coefficients is None else coefficients)

    def state(self) -> State:
        entries = [cut.entries() for cut in self.cuts]
        return {
            "starts": offsets_of([len(values) for _, values in entries]),
            "indices": np.concatenate([indices for indices, _ in entries]),
            "values": np.concatenate([values for _, values in entries]),
            "images": np.array(self.images),
            "gram": self.gram,
            "columns": self.columns[:3].copy(),
        }

    def restore(self, state: State, scale: float) -> None:
        """α is multiplied by `scale`."""
        starts, size = stored.array(state["starts"], np.int64, None), self.task.oracle.size_psi
        indices = stored.array(state["indices"], np.int64, None)
        values, n = stored.array(state["values"], np.float64, len(indices)), len(starts) - 1
        for first, end in pairwise(starts.tolist()):
            self.cuts.append(SparseCut.of(indices[first:end], values[first:end], size))
        if self.task.matrix is not None:
            self.images = [*stored.array(state["images"], np.float64, n, size)]
        self.gram = stored.array(state["gram"], np.float64, n, n)
        self._hold(np.vstack([stored.array(state["columns"], np.float64, 3, n), np.zeros(n)]))
        self.alpha[:] = scale * self.alpha.clip(0)

    def _total(self) -> Floats:
        self.add_sum(self.alpha, total := self.zeros()[0], None)
        return total

    def _solve_in_dual(self, bounds: Floats, cap: float, tolerance: float) -> None:
        start = self.alpha.copy()
        if not self.active.solve(self.gram, bounds, self.alpha, cap, tolerance):
            self.alpha[:] = joint_qp.solve(self.gram, bounds, start, cap, tolerance)

    def _solve_in_primal(self, cap: float, gap: float) -> None:
        from svmstruct_py.learners.svm.interior_point import solve_joint

        dense = np.zeros((len(self), self.task.oracle.size_psi))
        for row, cut in zip(dense, self.cuts, strict=True):
            indices, values = cut.entries()
            row[indices] = values
        n_hard = len(self.hard_bounds)
        rows, bounds = np.vstack([self.hard_rows, dense]), np.append(self.hard_bounds, self.bounds)
        # Rows as long as the cuts make a start of one size for all.
        lengths = np.ones(len(rows))
        lengths[:n_hard] = np.sqrt(self.gram.diagonal().max()) or 1.0
        alpha, self.optimum = solve_joint(
            rows * lengths[:, None], bounds * lengths, cap, gap, n_hard
        )
        self.hard_alpha, self.alpha[:] = np.split(alpha * lengths, [n_hard])
        # No α is quite 0, so those count as in use that are among the largest.
        self.idle += 1
        self.idle[np.argsort(-self.alpha, kind="stable")[: dense.shape[1] + 1]] = 0

    def _resize(self, size: int) -> None:
        n = min(size, len(self.gram))
        gram, columns = np.empty((size, size)), np.zeros((4, size))
        gram[:n, :n], columns[:, :n] = self.gram[:n, :n], self.columns[:, :n]
        self.gram = gram
        self._hold(columns)

    def _hold(self, columns: Floats) -> None:
        self.columns = columns
        self.bounds, self.alpha, self.idle, self.marked_alpha = columns
