"""The 1-slack working set: constraints  cut·w >= bound - slack,  and their products."""

from itertools import pairwise

import numpy as np

from svmstruct_py.cython_ext.active_set import ActiveSet
from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.cython_ext.joint_cuts import SparseVector, add_each, multiply_each
from svmstruct_py.data_formats import stored
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.engine import Task
from svmstruct_py.keeping import State
from svmstruct_py.learners import joint_qp
from svmstruct_py.objective import dot
from svmstruct_py.pool import Pool

MAX_IDLE = 30
# Shorter vectors are multiplied on one thread.
LONG_VECTOR = 10_000


class JointSet:
    """`idle` counts the solves since a constraint's α was last above 0."""

    def __init__(self, task: Task, pool: Pool, n_workers: int) -> None:
        self.task, self.pool = task, pool
        self.n_workers = n_workers if task.oracle.size_psi > LONG_VECTOR else 1
        self.cuts: list[SparseVector] = []
        self.images: list[Floats] = []  # under a kernel: each cut as the oracle would read it
        self.gram, self.active = np.zeros((0, 0)), ActiveSet()
        self._hold(np.zeros((4, 0)))

    def __len__(self) -> int:
        return len(self.cuts)

    def add(self, vector: Floats, bound: float) -> None:
        self.cuts.append(SparseVector(vector))
        if self.task.matrix is not None:
            self.images.append(vector := self.task.image(vector))
        gram, columns = np.empty((len(self), len(self))), np.zeros((4, len(self)))
        gram[:-1, :-1], columns[:, :-1], columns[0, -1] = self.gram, self.columns, bound
        gram[-1] = gram[:, -1] = self.multiply(vector)
        self.gram = gram
        self._hold(columns)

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
        start = self.alpha.copy()
        if not self.active.solve(self.gram, self.bounds, self.alpha, cap, tolerance):
            self.alpha[:] = joint_qp.solve(self.gram, self.bounds, start, cap, tolerance)
        self.idle += 1
        self.idle[self.alpha > 0] = 0

    def prune(self) -> None:
        kept = np.flatnonzero(self.idle <= MAX_IDLE)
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
            self.cuts.append(SparseVector.of(indices[first:end], values[first:end], size))
        if self.task.matrix is not None:
            self.images = [*stored.array(state["images"], np.float64, n, size)]
        self.gram = stored.array(state["gram"], np.float64, n, n)
        self._hold(np.vstack([stored.array(state["columns"], np.float64, 3, n), np.zeros(n)]))
        self.alpha[:] = scale * self.alpha.clip(0)

    def _hold(self, columns: Floats) -> None:
        self.columns = columns
        self.bounds, self.alpha, self.idle, self.marked_alpha = columns
