"""SVMs with one constraint a row, solved in the dual with no search and no working set."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.certificate import ROUNDING, SPARE_GAP
from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.coordinates import LinearCoordinates
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm import newton
from svmstruct_py.learners.svm.solver import Point, Solver, has_stalled

# The work of one iteration, in full passes. It grows, so that measuring stays a small share.
FIRST_PASSES, MOST_PASSES = 3, 20
# A small problem gets more, until they have read this many features an iteration so far.
CHEAP_FEATURES, MOST_CHEAP = 300_000, 30
# What a free bias pays for moving within a pass, against a feature vector of typical length.
FREE_BIAS_SHARE = 0.1
# A free bias can swing for ever between the rows that stay in a run and those that drop out.
# After this many iterations in a row with no better dual, the runs are cut shorter.
PATIENCE, MOST_RUNS = 4, 256
# Newton's steps wait for a stall, or for this many iterations.
LONG_RUN = 40
# They start at once if they cost less than this, and else once the run has cost a share of theirs.
CHEAP_NEWTON, NEWTON_SHARE = 1e9, 0.2
# They end when so many vertices in a row are no better, or one is as good as exact.
MOST_MISSES, EXACT = 4, 1e-11
CORRECTIONS = 2
# Newton's steps can separate by a feature in tiny units, which takes a higher cap on α.
HARDER = 1e6


class Coordinate(Solver):
    """β is α with its row's sign. It lies between `lower` and `upper`."""

    name = "coordinate"

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        assert task.margins is not None
        self.margins = margins = task.margins
        self.price = self.c * (HARDER if objective.hard else 1)
        caps = self.price * margins.weights * margins.signs
        self.lower, self.upper = np.minimum(caps, 0), np.maximum(caps, 0)
        self.targets = margins.signs * margins.bounds
        self.gradient, self.value, self.iteration = self.targets, 0.0, 0
        self.beta, self.marked = np.zeros((2, len(caps)))
        if margins.start is not None:
            self.beta = self._signed(margins.start)
        self.may_finish = task.convex
        self.work, self.gaps, self.is_crawling = 0.0, list[float](), False
        self.latest: Point | None = None

    def iterate(self, gap: float) -> Point:
        is_slow = self.is_crawling or has_stalled(self.gaps) or len(self.gaps) >= LONG_RUN
        if is_slow and self.will_finish and self.latest is not None:
            self.latest = self._finish(self.latest)
        else:
            self.latest = self.ascend()
        self.gaps.append(self._gap(self.latest))
        return self.latest

    @property
    def will_finish(self) -> bool:
        cost = newton.cost(self.margins, self.task.matrix, len(self.candidates()))
        return self.may_finish and cost <= CHEAP_NEWTON + self.work / NEWTON_SHARE

    def candidates(self) -> Indices:
        """Return the rows for Newton's steps. All others have β = 0."""
        return np.flatnonzero(self.lower < self.upper)

    @abstractmethod
    def ascend(self) -> Point:
        """Take coordinate steps, and add their cost to `work`."""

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

    def _gap(self, point: Point) -> float:
        primal = point.squared_norm / 2 + self.price * self.objective.mean_slack(point.slacks)
        return primal - self.value

    def _finish(self, point: Point) -> Point:
        """Return the best of `point` and of those that an interior-point method finds."""
        used, earlier, n_misses = self.candidates(), self.value, 0
        is_whole = len(used) == np.count_nonzero(self.lower < self.upper)
        best, least = (self.beta.copy(), self.value, point), self._gap(point)
        for beta, found in self._vertices(used):
            violation = self.violation(*self.slopes(beta, used))
            # Rows that were left out may spoil the primal. They are candidates the next time.
            is_settled = is_whole or found.violation <= violation
            gap = self._gap(found) if is_settled else self._gap_within(beta, used)
            is_exact, n_misses = gap <= EXACT * self.value and violation <= ROUNDING, n_misses + 1
            if gap < least or is_exact:
                best, least, n_misses, self.has_stalled = (
                    (beta, self.value, found),
                    gap,
                    0,
                    is_settled,
                )
            if is_exact or n_misses >= MOST_MISSES * (1 if least <= SPARE_GAP * best[1] else 4):
                break
        self.may_finish = not self.has_stalled and best[1] > earlier
        self.beta, self.value, point = best
        self.take_beta()
        return point

    def _gap_within(self, beta: Floats, rows: Indices) -> float:
        """Return the gap of the problem that has only some rows."""
        gradient = self.gradient[rows] - self.intercept(beta) * self.margins.free
        ends = np.where(gradient > 0, self.upper[rows], self.lower[rows])
        return dot(gradient, ends - beta[rows])

    def intercept(self, beta: Floats) -> float:
        """Return the free bias that the gradient suggests."""
        inside = (self.lower < beta) & (beta < self.upper)
        rows = inside if inside.any() else beta != 0
        return float(np.median(self.gradient[rows])) if rows.any() else 0.0

    def _vertices(self, used: Indices) -> Iterator[tuple[Floats, Point]]:
        """Yield β with its bounds met exactly, and the rows between them put on their margins."""
        from svmstruct_py.learners.svm import interior_point

        if (curvature := newton.curvature(self.margins, self.task.matrix, used)) is None:
            return
        lower, upper = self.lower[used], self.upper[used]
        for own in interior_point.ascend(curvature, self.targets[used], lower, upper):
            if self.deadline.is_near():
                return
            if own is None:
                continue
            beta, inside = np.zeros(len(self.beta)), (lower < own) & (own < upper)
            beta[used], rows = own, used[inside]
            if len(rows):
                correct = curvature.correction(inside)
                for _ in range(CORRECTIONS):
                    self.update_gradient(self.task.image(self.combined(beta)))
                    beta[rows] += correct(self.gradient[rows], float(beta.sum()))
                    beta = np.clip(beta, self.lower, self.upper)
            beta = self.feasible(beta)
            total = self.combined(beta)
            point = self.point(beta, self.task.image(total), total if self.task.matrix else None)
            yield beta, point
            is_linear = self.task.matrix is None and not self.needs_alphas
            if is_linear and isinstance(curvature, interior_point.Features):
                w = curvature.weights()
                yield beta, replace(Point.at(w, None, *self.measure(w)), alphas=point.alphas)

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
        if self.task.convex and point.squared_norm < 0:  # by rounding
            point = replace(point, squared_norm=0.0)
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
            intercept = self.intercept(self.beta)
        self.coordinates.start(self.beta, float(intercept))
        self.beta = self.coordinates.beta

    def ascend(self) -> Point:
        self.iteration += 1
        n_passes = min(FIRST_PASSES + self.iteration // 2, MOST_PASSES)
        work = max(n_passes, min(self.iteration, MOST_CHEAP) * self.cheap_passes)
        if self.n_runs > 1:
            work = min(work, MOST_RUNS)
        for _ in range(n_runs := min(self.n_runs, int(work))):
            self.coordinates.run(work / n_runs)
        self.work += work * CHEAP_FEATURES / self.cheap_passes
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
