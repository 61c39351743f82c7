"""SVMs with one constraint a row, solved in the dual with no search and no working set."""

import math
from abc import abstractmethod
from dataclasses import replace

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.cython_ext.coordinates import LinearCoordinates
from svmstruct_py.data_formats import stored
from svmstruct_py.engine import Task
from svmstruct_py.keeping import State
from svmstruct_py.learners.solver import Point, Solver
from svmstruct_py.objective import Objective, dot
from svmstruct_py.pool import Pool

# The work of one iteration, in full passes. It grows, so that measuring stays a small share.
FIRST_PASSES, MOST_PASSES = 3, 20
# A small problem gets more, until they have read this many features an iteration so far.
CHEAP_FEATURES, MOST_CHEAP = 300_000, 30
# What a free bias pays for moving within a pass, against a feature vector of typical length.
FREE_BIAS_SHARE = 0.1
# A free bias can swing for ever between the rows that stay in a run and those that drop out.
# After this many iterations in a row with no better dual, the runs are cut shorter.
PATIENCE, MOST_RUNS = 4, 256


class Coordinate(Solver):
    """β is α with its row's sign. It lies between `lower` and `upper`."""

    name = "coordinate"

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        assert task.margins is not None
        self.margins = margins = task.margins
        caps = self.c * margins.weights * margins.signs
        self.lower, self.upper = np.minimum(caps, 0), np.maximum(caps, 0)
        self.targets = margins.signs * margins.bounds
        self.gradient, self.value, self.iteration = self.targets, 0.0, 0
        self.beta, self.marked = np.zeros((2, len(caps)))
        if margins.start is not None:
            self.beta = self._signed(margins.start)

    @abstractmethod
    def take_beta(self) -> None:
        """Bring whatever follows from β up to date."""

    @abstractmethod
    def squared_norm(self, beta: Floats) -> float: ...

    def dual(self, recompute: bool = False) -> float:
        return self.value

    def n_constraints(self) -> int:
        return int(np.count_nonzero(self.beta))

    def members(self) -> tuple[Floats, Floats]:
        rows = np.flatnonzero(self.beta)
        weights = self.margins.weights[rows]
        lengths = self.margins.squared_lengths(self.task.matrix)[rows] + self.margins.bias**2
        return np.abs(self.beta[rows]) / weights, lengths * weights**2

    def ray(self) -> tuple[float, float]:
        signs = self.margins.signs
        growth = self.scaled(signs * np.maximum(signs * (self.beta - self.marked), 0))
        self.marked = self.beta.copy()
        return dot(growth, self.targets), self.squared_norm(growth)

    def state(self) -> State:
        return {"name": self.name, "iteration": self.iteration, "alphas": np.abs(self.beta)}

    def restore(self, state: State, growth: float) -> None:
        self.iteration = stored.whole(state["iteration"])
        self.beta = self._signed(growth * stored.array(state["alphas"], np.float64, len(self.beta)))
        self.take_beta()

    def start_near(self, w: Floats) -> Point:
        """Start on the line to the α that is at its cap wherever w leaves a slack."""
        self.update_gradient(w)
        beta = self._signed(np.where(self.margins.signs * self.gradient > 0, np.inf, 0))
        share = dot(beta, self.targets) / (self.squared_norm(beta) or math.inf)
        self.beta = min(max(share, 0), 1) * beta
        self.take_beta()
        return Point.at(w, None, *self.measure(w))

    def _signed(self, alphas: Floats) -> Floats:
        return self.feasible(np.clip(self.margins.signs * alphas, self.lower, self.upper))

    def feasible(self, beta: Floats) -> Floats:
        """A free bias needs Σβ = 0. The rows that are off their bounds make it up, if they can."""
        if not self.margins.free or not (excess := beta.sum()):
            return beta
        room = np.minimum(beta - self.lower, self.upper - beta)
        return (
            beta - room * (excess / room.sum()) if abs(excess) < room.sum() else self.scaled(beta)
        )

    def scaled(self, beta: Floats) -> Floats:
        """Meet Σβ = 0, if it is needed, by scaling the heavier sign down."""
        excess = beta.sum()
        if not self.margins.free or abs(excess) <= 1e-13 * np.abs(beta).sum():
            return beta
        heavier = beta * excess > 0
        return np.where(heavier, beta * (-beta[~heavier].sum() / beta[heavier].sum()), beta)

    def slopes(self, beta: Floats, rows: Indices | slice = slice(None)) -> tuple[Floats, Floats]:
        """Return the dual's slope as each β rises, and as it falls; -inf where it cannot."""
        up = np.where(beta[rows] < self.upper[rows], self.gradient[rows], -np.inf)
        return up, np.where(beta[rows] > self.lower[rows], -self.gradient[rows], -np.inf)

    def violation(self, up: Floats, down: Floats) -> float:
        """Return by how much the worst row's score misses the conditions for an optimum."""
        tops = float(up.max(initial=-np.inf)), float(down.max(initial=-np.inf))
        return max(sum(tops) if self.margins.free else max(tops), 0.0)

    def update_gradient(self, w: Floats) -> None:
        scores = self.margins.rows.scores(w[:-1], 1)[:, 0]
        self.gradient = self.targets - scores - self.margins.bias * w[-1]

    def point(self, beta: Floats, w: Floats, coefficients: Floats | None = None) -> Point:
        point = Point.at(w, coefficients, *self.measure(w))
        self.value = dot(beta, self.targets) - point.squared_norm / 2
        self.update_gradient(w)
        return replace(point, alphas=np.abs(beta), violation=self.violation(*self.slopes(beta)))

    def combined(self, beta: Floats) -> Floats:
        """Return Σ β x, and the bias's weight."""
        return np.append(self.margins.rows.combine(beta), self.margins.bias * beta.sum())


class LinearCoordinate(Coordinate):
    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        rows, bias, free = self.margins.rows, self.margins.bias, self.margins.free
        if free:
            # However small C is, one pass must be able to move the bias across the targets.
            least = self.targets.std() / (self.upper - self.lower).sum()
            bias = math.sqrt(max(FREE_BIAS_SHARE * rows.variance(), least)) or 1.0
        self.coordinates = LinearCoordinates(
            rows, self.targets, self.lower, self.upper, bias, free, int(self.rng.integers(2**63))
        )
        self.take_beta()
        self.best_value, self.n_stalls, self.n_runs = -math.inf, 0, 1
        self.cheap_passes = CHEAP_FEATURES / (len(rows.arrays()[1]) + 10 * rows.n_rows)

    def take_beta(self) -> None:
        intercept = np.clip(0, self.targets.min(), self.targets.max())
        if self.beta.any():
            self.update_gradient(self.combined(self.beta))
            inside = (self.lower < self.beta) & (self.beta < self.upper)
            intercept = np.median(self.gradient[inside if inside.any() else self.beta != 0])
        self.coordinates.start(self.beta, float(intercept))
        self.beta = self.coordinates.beta

    def iterate(self, gap: float) -> Point:
        self.iteration += 1
        n_passes = min(FIRST_PASSES + self.iteration // 2, MOST_PASSES)
        work = max(n_passes, min(self.iteration, MOST_CHEAP) * self.cheap_passes)
        if self.n_runs > 1:
            work = min(work, MOST_RUNS)
        for _ in range(n_runs := min(self.n_runs, int(work))):
            self.coordinates.run(work / n_runs)
        beta = self.feasible(self.beta)
        point = self.point(beta, self.combined(beta))
        self.n_stalls = 0 if self.value > self.best_value else self.n_stalls + 1
        self.best_value = max(self.best_value, self.value)
        if self.margins.free and self.n_stalls == PATIENCE:
            self.n_runs, self.n_stalls = min(4 * self.n_runs, MOST_RUNS), 0
        return point

    def squared_norm(self, beta: Floats) -> float:
        w = self.combined(beta)
        return dot(w, w)
