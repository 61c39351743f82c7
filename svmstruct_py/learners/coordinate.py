"""SVMs with one constraint a row, solved in the dual with no search and no working set."""

import math
from abc import abstractmethod

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.cython_ext.coordinates import LinearCoordinates
from svmstruct_py.engine import Task
from svmstruct_py.learners.solver import Point, Solver
from svmstruct_py.objective import Objective, dot
from svmstruct_py.pool import Pool

# The work of one iteration, in full passes. It grows, so that measuring stays a small share.
FIRST_PASSES, MOST_PASSES = 3, 20
# A small problem gets more, until they have read this many features.
CHEAP_FEATURES = 1_000_000
# What a free bias pays for moving within a pass, against a feature vector of typical length.
FREE_BIAS_SHARE = 0.1


class Coordinate(Solver):
    """β is α with its row's sign. It lies between `lower` and `upper`."""

    name = "coordinate"
    beta: Floats

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        assert task.margins is not None
        self.margins = margins = task.margins
        caps = self.c * margins.weights * margins.signs
        self.lower, self.upper = np.minimum(caps, 0), np.maximum(caps, 0)
        self.targets = margins.signs * margins.bounds
        self.marked = np.zeros(len(caps))
        self.value = 0.0

    @abstractmethod
    def squared_norm(self, beta: Floats) -> float: ...

    def dual(self, recompute: bool = False) -> float:
        return self.value

    def n_constraints(self) -> int:
        return int(np.count_nonzero(self.beta))

    def ray(self) -> tuple[float, float]:
        signs = self.margins.signs
        growth = self.feasible(signs * np.maximum(signs * (self.beta - self.marked), 0))
        self.marked = self.beta.copy()
        return dot(growth, self.targets), self.squared_norm(growth)

    def feasible(self, beta: Floats) -> Floats:
        """A free bias needs Σβ = 0, so scale the heavier sign down."""
        if not self.margins.free or not (excess := beta.sum()):
            return beta
        heavier = beta * excess > 0
        return np.where(heavier, beta * (-beta[~heavier].sum() / beta[heavier].sum()), beta)

    def point(self, beta: Floats, w: Floats, coefficients: Floats | None = None) -> Point:
        point = Point.at(w, coefficients, *self.measure(w))
        self.value = dot(beta, self.targets) - point.squared_norm / 2
        return point


class LinearCoordinate(Coordinate):
    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        rows, bias, free = self.margins.rows, self.margins.bias, self.margins.free
        if free:
            bias = math.sqrt(FREE_BIAS_SHARE * rows.variance()) or 1.0
        self.coordinates = LinearCoordinates(
            rows, self.targets, self.lower, self.upper, bias, free, int(self.rng.integers(2**63))
        )
        self.beta, self.iteration = self.coordinates.beta, 0
        self.cheap_passes = CHEAP_FEATURES / (len(rows.arrays()[1]) + 10 * rows.n_rows)

    def iterate(self, gap: float) -> Point:
        self.iteration += 1
        n_passes = min(FIRST_PASSES + self.iteration // 2, MOST_PASSES)
        self.coordinates.run(max(n_passes, min(self.iteration, 10) * self.cheap_passes))
        beta = self.feasible(self.beta)
        return self.point(beta, self._weights(beta))

    def squared_norm(self, beta: Floats) -> float:
        w = self._weights(beta)
        return dot(w, w)

    def _weights(self, beta: Floats) -> Floats:
        return np.append(self.margins.rows.combine(beta), self.margins.bias * beta.sum())
