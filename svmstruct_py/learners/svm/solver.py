"""What the solvers have in common."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import SparseVector, Weights, dense
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.sweep import Sweep
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.pieces import piece_size, tapering

# α is capped even under the hard margin, this many times above the default C, so that
# a constraint which no w can meet takes a huge step and not an infinite one.
HARD_MARGIN_CAP = 1e12
WINDOW = 10
POINT_ARRAYS = ("w", "slacks", "bounds", "coefficients", "alphas")


def has_stalled(gaps: Sequence[float]) -> bool:
    """Say whether the last WINDOW iterations have failed to halve the gap."""
    return len(gaps) > WINDOW and min(gaps) > min(gaps[:-WINDOW]) / 2


@dataclass(eq=False, repr=False)
class Point:
    """Weights, and what a full pass of the search found there. `w` may be the solver's own.

    Under a kernel, `w` has the rows' scores and `coefficients` is what the model keeps.
    With `among`, the size of a vector and some places in it, `w` has only the weights there.
    """

    w: Floats
    squared_norm: float
    slacks: Floats
    bounds: Floats
    coefficients: Floats | None = None
    alphas: Floats | None = None  # by row of the task's margins
    violation: float = math.inf  # of the conditions for an optimum, by the worst such row
    among: tuple[int, Indices] | None = None

    @classmethod
    def at(cls, w: Floats, coefficients: Floats | None, slacks: Floats, bounds: Floats) -> "Point":
        squared_norm = dot(w, w if coefficients is None else coefficients)
        return cls(w, squared_norm, slacks, bounds, coefficients)

    @property
    def weights(self) -> Floats:
        """Return the vector whose product with `w` is the squared norm."""
        return self.w if self.coefficients is None else self.coefficients

    def model_weights(self) -> Weights:
        if self.among is None:
            return self.weights
        (size, places), used = self.among, np.flatnonzero(self.w)
        used = used[np.argsort(places[used])]
        return SparseVector(size, places[used], self.w[used])

    def oracle_w(self) -> Floats:
        return self.w if self.among is None else dense(self.model_weights())

    def scaled(self, factor: float, slacks: Floats, bounds: Floats) -> "Point":
        """Return a copy of the weights times `factor`, where the search found `slacks`."""
        coefficients, alphas = (
            None if each is None else factor * each for each in (self.coefficients, self.alphas)
        )
        point = Point.at(factor * self.w, coefficients, slacks, bounds)
        return replace(point, alphas=alphas, violation=self.violation, among=self.among)

    def state(self) -> State:
        arrays = {name: getattr(self, name) for name in POINT_ARRAYS}
        return {name: None if array is None else array.copy() for name, array in arrays.items()} | {
            "places": self.among and self.among[1].copy(),
            "squared_norm": self.squared_norm,
            "violation": self.violation if self.violation < math.inf else None,
        }

    @classmethod
    def from_state(cls, state: State, task: Task) -> "Point":
        def vector(name: str, size: int) -> Floats:
            return stored.array(state[name], np.float64, size).copy()

        size, n = task.oracle.size_psi, task.oracle.n_examples
        has_alphas = task.margins is not None and state["alphas"] is not None
        among = None
        if state.get("places") is not None:
            among = size, stored.array(state["places"], np.int64, None).copy()
            check_range(among[1], size if task.matrix is None else 0)
        return cls(
            vector("w", len(among[1]) if among else size),
            stored.real(state["squared_norm"]),
            vector("slacks", n),
            vector("bounds", n),
            vector("coefficients", size) if task.matrix else None,
            vector("alphas", len(task.margins.signs)) if task.margins and has_alphas else None,
            math.inf if state["violation"] is None else stored.real(state["violation"]),
            among,
        )


@dataclass
class Deadline:
    """A run must end with a pass of the search, so it leaves time for one."""

    at: float = math.inf
    pass_seconds: float = 0.0

    def is_near(self) -> bool:
        return time.perf_counter() + self.pass_seconds >= self.at


class Solver(ABC):
    name: str
    default_max_iterations = 1000
    stopping = Stopping()  # when the run will end, which a solver need not overshoot
    needs_alphas = False  # w must be the very sum that α gives, whatever rounding does to that
    has_stalled = False  # it has come as close as rounding lets it

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        self.task = task
        self.objective = task.hard.priced(objective, task.scale) if task.hard else objective
        self.pool = pool
        self.rng = np.random.default_rng(seed)
        self.examples: Indices = np.flatnonzero(objective.shares)
        forks = (task.oracle.fork() for _ in range(min(pool.threads, len(self.examples)) - 1))
        self.oracles = [task.oracle, *filter(None, forks)]
        self.longest_piece = piece_size(len(self.examples), len(self.oracles))
        self.search_seconds = 0.0  # for one example
        self.c, self.deadline = objective.c, Deadline()
        if objective.hard:
            self.c = HARD_MARGIN_CAP * task.scale.default_c(len(task.costs), objective.rule)

    @abstractmethod
    def iterate(self, gap: float) -> Point:
        """Improve the dual and search every example. `gap` is the last primal less the dual."""

    @property
    def will_finish(self) -> bool:
        """Say whether it has a remedy of its own for a stall."""
        return False

    @abstractmethod
    def dual(self, recompute: bool = False) -> float:
        """Return a lower bound on the optimum; with `recompute`, free of running sums."""

    @abstractmethod
    def n_constraints(self) -> int: ...

    @abstractmethod
    def members(self) -> tuple[Floats, Floats]:
        """Return the α and the squared length of each constraint in the working set."""

    @abstractmethod
    def ray(self) -> tuple[float, float]:
        """Return Σ β bound and ‖Σ β ΔΨ‖², for β >= 0 the growth of α since the last call."""

    @abstractmethod
    def state(self) -> State:
        """Return what `restore` needs, between two iterations."""

    @abstractmethod
    def restore(self, state: State, growth: float) -> None:
        """Go on from a state whose C was `growth` times smaller. Call it before `iterate`."""

    @abstractmethod
    def start_near(self, w: Floats) -> Point:
        """Take a hint of linear weights, before `iterate`. Return what the search finds there."""

    def follow(self, earlier: "Solver", point: Point) -> Point:
        """Start where a solver ended whose task had other latent outputs, before `iterate`.

        Return what the search finds at its last point.
        """
        return (
            self.start_near(point.oracle_w()) if self.task.matrix is None else self.measured(point)
        )

    def measured(self, point: Point) -> Point:
        """Return the point with what this task's search finds there."""
        found = self.evaluate(point.oracle_w())
        return replace(point, slacks=found.slacks, bounds=found.bounds)

    def measure(self, w: Floats, sweeps: Sequence[Sweep] = ()) -> tuple[Floats, Floats]:
        """Search every example at `w`, on all threads; return the slacks and their bounds."""
        (slacks, bounds), started = np.zeros((2, self.task.oracle.n_examples)), time.perf_counter()
        self.search(self.examples, w, slacks, bounds, sweeps or [Sweep(o) for o in self.oracles])
        self.deadline.pass_seconds = time.perf_counter() - started
        return self.checked(slacks), bounds

    def search(
        self, examples: Indices, w: Floats, slacks: Floats, bounds: Floats, sweeps: Sequence[Sweep]
    ) -> None:
        """Search some examples on all threads, and fill in their slacks and bounds."""
        pieces = tapering(examples, len(sweeps), self.search_seconds, self.longest_piece)
        started = time.perf_counter()
        self.pool.share(lambda sweep, piece: sweep.run(piece, w, slacks, bounds), sweeps, pieces)
        busy = min(len(sweeps), len(pieces))
        self.search_seconds = (time.perf_counter() - started) * busy / max(len(examples), 1)

    def evaluate(self, w: Floats) -> Point:
        """Return what the search finds at linear weights, or at 0, moved into the box."""
        w = self.task.box.nearest(w)
        return Point.at(w, None, *self.measure(w))

    def at_zero(self) -> Point:
        return self.evaluate(np.zeros(self.task.oracle.size_psi))

    def certified(self, point: Point) -> Point:
        """Return weights that meet the hard constraints, with slacks that `classify` bears out."""
        task = self.task
        if task.hard:
            if not np.array_equal(w := task.hard.nearest(point.w), point.w):
                point = self.evaluate(w)
            point = replace(point, slacks=task.hard.excused(point.slacks))
        return replace(point, slacks=task.audit(point.w, point.slacks)) if task.audit else point

    @staticmethod
    def checked(slacks: Floats) -> Floats:
        if not np.isfinite(slacks).all():
            raise OverflowError
        return slacks
