"""Coordinate ascent for a few labels that share their rows and no weight."""

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.certificate import DEFAULT_GAP
from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.objective import Objective
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import LabelMargins, Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.label_coordinates import LabelCoordinates
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm.solver import Point, Solver

# An iteration makes passes until each label's gap, as a share of its primal, seems to be this:
# at first a share of the default, and then so many times less than the iteration before.
FIRST_SHARE, SHRINKAGE, MOST_PASSES = 0.7 * DEFAULT_GAP, 3, 40
# The share of the allowed gap that pruning may use up at first. It must leave few weights.
PRUNING, FEW = 0.7, 3


class LabelCoordinate(Solver):
    """β is α with its sign, by row and label."""

    name = "coordinate"

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        assert isinstance(task.structure, LabelMargins)
        self.margins = rows, truth, bias, squared = task.structure
        if objective.hard and squared:
            raise UsageError(Message("a squared hinge needs a finite {c}."))
        self.prices = self.c * objective.shares
        self.coordinates = LabelCoordinates(
            rows, truth, self.prices, bias, squared, int(self.rng.integers(2**63))
        )
        self.beta, self.marked = self.coordinates.beta, np.zeros(truth.shape)
        self.share = FIRST_SHARE

    def iterate(self, gap: float) -> Point:
        self.coordinates.run(MOST_PASSES, self.share)
        point = self.evaluate(self._pruned().ravel())
        self.share /= SHRINKAGE
        return point

    def dual(self, recompute: bool = False) -> float:
        if recompute:
            self.coordinates.combine()
        gain, loss = self._dual_terms()
        return gain - loss

    def n_constraints(self) -> int:
        return int(np.count_nonzero(self.beta))

    def members(self) -> tuple[Floats, Floats]:
        """They are about as many as rows times labels, so none is listed."""
        return np.zeros(0), np.zeros(0)

    def ray(self) -> tuple[float, float]:
        alphas = np.abs(self.beta)
        growth, self.marked = np.maximum(alphas - self.marked, 0), alphas
        self._start(growth)
        found = float(growth.sum()), _sum_of_squares(self.coordinates.w)
        self._start(alphas)
        return found

    def state(self) -> State:
        return {"name": self.name, "share": self.share, "alphas": np.abs(self.beta)}

    def restore(self, state: State, growth: float) -> None:
        self.share = stored.real(state["share"]) if growth == 1 else FIRST_SHARE
        self._start_towards(growth * stored.array(state["alphas"], np.float64, *self.beta.shape))

    def start_near(self, w: Floats) -> Point:
        rows, truth, bias, squared = self.margins
        width = truth.shape[1]
        scores = rows.scores(w[:-width], width) + bias * w[-width:]
        slacks = np.maximum(1 - np.where(truth, scores, -scores), 0)
        self._start_towards(self.prices[:, None] * (2 * slacks if squared else slacks > 0))
        return self.evaluate(w)

    def _pruned(self) -> Floats:
        """Return a copy of w; without the weights that matter least, if few are left."""
        own = self.coordinates
        if self.margins.squared and (primal := own.primals.sum()) > 0:
            budget = PRUNING * self.share / FIRST_SHARE * self.stopping.allowed_gap(self.c, primal)
            pruned = own.pruned(budget / primal * own.primals)
            if FEW * np.count_nonzero(pruned) < pruned.size:
                return pruned
        return own.w.copy()

    def _start(self, alphas: Floats) -> None:
        np.copysign(alphas, self.beta, self.beta)
        self.coordinates.combine()

    def _start_towards(self, alphas: Floats) -> None:
        """Start at the best point on the line from 0 to these."""
        caps = np.where(self.prices > 0, np.inf, 0) if self.margins.squared else self.prices
        self._start(alphas := alphas.clip(0, caps[:, None]))
        gain, loss = self._dual_terms()
        if gain < 2 * loss:
            self._start(alphas * (gain / loss / 2))

    def _dual_terms(self) -> tuple[float, float]:
        """Return the dual's linear term, and what its quadratic one takes away."""
        loss = _sum_of_squares(self.coordinates.w) / 2
        if self.margins.squared:
            squares = np.einsum("il,il->i", self.beta, self.beta)
            loss += float(np.sum(squares[used := self.prices > 0] / self.prices[used])) / 4
        return float(np.abs(self.beta).sum()), loss


def _sum_of_squares(table: Floats) -> float:
    return float(np.einsum("ij,ij", table, table))
