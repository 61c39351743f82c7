"""The hard margin: turning nearly feasible weights into feasible ones, and giving up."""

import math

import numpy as np

from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.errors import Message, NotSeparableError
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.learners.svm.solver import Point, Solver

# Give up when separating takes this many times the norm that corrects one typical mistake,
# or, if more, NORM_GROWTH * √n times: n unrelated examples take about √n.
NORM_LIMIT, NORM_GROWTH = 3000, 30
RAY_PERIOD = 5
MAX_RESCALINGS = 30
# No multiple of w repairs an initial constraint whose bound is 0 or less, such as an
# equality. It counts as met within this share of a typical margin.
TOLERANCE = 1e-6


class HardMargin:
    def __init__(self, solver: Solver, stopping: Stopping) -> None:
        self.solver = solver
        self.stopping = stopping
        factor = max(
            NORM_LIMIT, NORM_GROWTH * math.sqrt(solver.task.scale.n_parts or len(solver.examples))
        )
        self.limit = factor * solver.task.scale.unit_norm(solver.objective.rule)
        self.tolerance = TOLERANCE * solver.task.scale.margin(solver.objective.rule)
        self.least_norm = 0.0

    def judge(
        self, point: Point, dual: float, iteration: int, last: bool
    ) -> tuple[Point | None, bool]:
        """Return feasible weights if it is worth finding them, and whether they suffice."""
        stopping = self.stopping
        self.least_norm = max(self.least_norm, math.sqrt(2 * max(dual, 0)))
        if iteration % RAY_PERIOD == 0:
            # Any w that meets every constraint has ‖w‖ · length >= bound.
            bound, squared_length = self.solver.ray()
            if bound > 0:
                length = math.sqrt(max(squared_length, 0))
                self.least_norm = max(self.least_norm, bound / length if length else math.inf)
        stretch = self._stretch(point.slacks, point.bounds)
        is_hopeless = stretch == math.inf and (last or not self.solver.will_finish)
        if self.least_norm > self.limit and is_hopeless:
            raise _failure(f"no weights of norm up to {self.limit:.3g} meet the hard margin")

        def suffices(squared_norm: float) -> bool:
            if stopping.violation:
                return point.violation <= stopping.violation
            if stopping.epsilon and point.slacks.max() <= stopping.epsilon:
                return True
            return squared_norm / 2 - dual <= stopping.allowed_gap(math.inf, squared_norm / 2)

        if not last and (stretch == math.inf or not suffices(stretch**2 * point.squared_norm)):
            return None, False
        feasible = self._rescale(point)
        if feasible is None and last:
            raise _failure(
                f"{iteration} iterations found no weights that meet the hard margin, "
                f"and none has a norm below {self.least_norm:.3g}",
                "seems",
            )
        return feasible, feasible is not None and suffices(feasible.squared_norm)

    def _rescale(self, point: Point) -> Point | None:
        """Find the least multiple of w that breaks no constraint (Dinkelbach's iteration)."""
        if (hard := self.solver.task.hard) is not None:
            point = self.solver.evaluate(hard.nearest(point.w))
        factor, slacks, bounds = 1.0, point.slacks, point.bounds
        for _ in range(MAX_RESCALINGS):
            if not self._violated(slacks, bounds).any():
                found = self.solver.certified(point.scaled(factor, slacks, bounds))
                if (found.slacks <= slacks + self.tolerance).all():
                    return found
                slacks, bounds = self.solver.measure(found.w)
            factor *= self._stretch(slacks, bounds) * (1 + 1e-12)
            if factor == math.inf:
                break
            slacks, bounds = self.solver.measure(factor * point.w)
        return None

    def _violated(self, slacks: Floats, bounds: Floats) -> Mask:
        return slacks > np.where(bounds > 0, 0, self.tolerance)

    def _stretch(self, slacks: Floats, bounds: Floats) -> float:
        """Return the factor on w that meets the constraints just found, or inf if none does."""
        violated = self._violated(slacks, bounds)
        margins = bounds[violated] - slacks[violated]
        if (margins <= 1e-9 * np.abs(bounds[violated])).any():
            return math.inf
        return float(np.max(bounds[violated] / margins, initial=1.0))


def _failure(reason: str, verb: str = "is") -> NotSeparableError:
    hint = "Give a finite {c}. If some features are far smaller than others, scale them alike."
    return NotSeparableError(Message("the data {} not separable: {}.\n" + hint, verb, reason))
