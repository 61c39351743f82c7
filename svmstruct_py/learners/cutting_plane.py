"""Running a solver until its certificate is good enough."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from svmstruct_py.core.callbacks import NOTHING, Callback, State
from svmstruct_py.core.certificate import Certificate, Iteration, Stopping
from svmstruct_py.core.objective import dot
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.direction import short_weights
from svmstruct_py.learners.hard_margin import HardMargin
from svmstruct_py.learners.solver import Point, Solver

log = logging.getLogger(__name__)

# Where even w = 0 is about within the allowed gap, a run goes on until its gap is at most this
# share of what it has gained over 0, or until it has made so many more iterations for each so far.
GAIN_SHARE, PATIENCE, LEAST_PATIENCE = 0.1, 3, 30
ROUNDING = 1e-12


def run(
    solver: Solver,
    stopping: Stopping,
    progress: Callable[[Iteration], None],
    callback: Callback = NOTHING,
    initial: Floats | None = None,
) -> tuple[Point, Certificate]:
    """Go on from the callback's state, or else start near `initial`, or else at 0."""
    course, started = Course(solver, stopping), time.perf_counter()
    if (earlier := callback.earlier()) is not None:
        with callback.reading():
            course.restore(earlier)
    elif initial is not None:
        course.start_near(initial)
    while not course.finished:
        course.advance()
        if callback.wants(course.finished):
            callback.keep(course.state())
        progress(course.line(time.perf_counter() - started))
    return course.result()


class Course:
    """Where a run stands. `point` is None until a hard margin has been met."""

    def __init__(self, solver: Solver, stopping: Stopping) -> None:
        self.solver, self.objective, self.stopping = solver, solver.objective, stopping
        self.hard_margin = HardMargin(solver, stopping) if self.objective.hard else None
        solver.deadline.at, solver.needs_alphas = stopping.deadline, bool(stopping.violation)
        self.iteration = self.n_constraints = 0
        self.gap = self.dual = 0.0
        self.converged = self.finished = False
        self.point: Point | None = None
        # The primal rises now and then, so a run that may be cut short remembers the lowest.
        # After an inexact search that would just be the luckiest.
        self.trusts_primal = solver.task.exact and solver.task.convex and not self.hard_margin
        self.best: Point | None = None
        self.has_start = False
        self.met_at = 0  # the iteration at which the gap was first small enough

    def start_near(self, w: Floats) -> None:
        point = self.solver.start_near(w)
        if self.trusts_primal:
            self.best, self.has_start = point, True

    def advance(self) -> None:
        self.iteration += 1
        self.point = point = self.solver.iterate(self.gap)
        self.dual, self.n_constraints = self.solver.dual(), self.solver.n_constraints()
        last = self._is_at_limit() or self.solver.deadline.is_near() or self.solver.is_spent
        if self.hard_margin:
            self.point, self.converged = self.hard_margin.judge(
                point, self.dual, self.iteration, last
            )
        else:
            self.gap = self._primal(point) - self.dual
            self._choose(point, last)
            self.converged = self._is_met() and (last or self._is_worth_keeping())
        if self.point is not None and (self.converged or last):
            # Running sums decided to stop; the certificate rests on the vectors themselves.
            squared_norm = dot(self.point.w, self.point.weights)
            least = 0.0 if self.solver.task.convex else -math.inf
            self.point = replace(self.point, squared_norm=max(squared_norm, least))
            self.dual = self.solver.dual(recompute=True)
            if not self.hard_margin:
                self._certify()
        if not math.isfinite(self.dual + (self._primal(self.point) if self.point else 0)):
            raise OverflowError
        self.finished = self.converged or last

    def line(self, seconds: float) -> Iteration:
        primal = self._primal(self.point) if self.point else None
        allowed = self.stopping.allowed_gap(self.objective.c, primal or 0.0)
        return Iteration(self.iteration, primal, self.dual, allowed, self.n_constraints, seconds)

    def result(self) -> tuple[Point, Certificate]:
        assert self.point is not None
        return self.point, Certificate(
            self.solver.task.certificate_kind,
            self._primal(self.point),
            self.dual,
            bool(self.converged),
            self.objective.c,
            self.iteration,
            self.n_constraints,
            self.objective.mean_slack(self.point.slacks),
        )

    def state(self) -> State:
        return {
            "c": self.solver.c,
            "iteration": self.iteration,
            "dual": self.dual,
            "constraints": self.n_constraints,
            "converged_under": self._rule() if self.converged else None,
            "point": self.point and self.point.state(),
            "solver": self.solver.state(),
        }

    def restore(self, state: State) -> None:
        """A state for another C is a warm start. One that was closed has no solver."""
        growth = self.solver.c / stored.real(state["c"])
        if "solver" in state:
            self.solver.restore(state["solver"], growth)
        if growth != 1:
            return
        self.iteration, self.dual = stored.whole(state["iteration"]), stored.real(state["dual"])
        self.n_constraints = stored.whole(state["constraints"])
        if state["point"] is None:
            return
        self.point = point = Point.from_state(state["point"], self.solver.task)
        self.converged = state["converged_under"] == self._rule()
        if not self.hard_margin:
            self.gap = max(self._primal(point) - self.dual, 0)
            self.converged = self._is_met() and bool(state["converged_under"] or self._has_gained())
            if self.converged or self._is_at_limit():
                self._certify()
        self.finished = self.converged or self._is_at_limit()
        self.best = point if self.trusts_primal else None
        if not self.finished and "solver" not in state and point.coefficients is None:
            self.start_near(point.w)

    def _choose(self, point: Point, last: bool) -> None:
        """Let an earlier point stand in for this one, where that is wanted."""
        if self.best is not None and self._primal(self.best) <= self._primal(point):
            if self.has_start or (last and not self._is_met()):
                self.point = self.best
        elif self.trusts_primal and self.stopping.deadline < math.inf:
            self.best = point.scaled(1, point.slacks, point.bounds)

    def _certify(self) -> None:
        """Settle the weights that the run would end with, and whether they have converged."""
        assert self.point is not None
        self.point, task = self.solver.certified(self.point), self.solver.task
        self.gap = max(self.gap, self._primal(self.point) - self.dual)
        self.converged = self._is_met()
        # The hinge has α to give, and under it 0 is a true answer.
        if not self.converged or task.margins or task.solver or self._has_gained():
            return
        at_zero = self._primal_at_zero
        if self._primal(self.point) < at_zero * (1 - ROUNDING):
            return
        most = self.dual + self.stopping.allowed_gap(self.objective.c, self.dual)
        if (short := short_weights(self.solver, (at_zero + most) / 2)) is not None:
            self.point, earlier = self.solver.certified(short), self.point
            if self._primal(self.point) > most:
                self.point = earlier
                return
            log.info("No weights beat 0 on this objective, so small ones within the gap are kept")

    def _is_worth_keeping(self) -> bool:
        self.met_at = self.met_at or self.iteration
        is_patient = self.iteration < (1 + PATIENCE) * self.met_at + LEAST_PATIENCE
        return not is_patient or self._has_gained() or self._is_zero_best()

    def _has_gained(self) -> bool:
        """The optimum is below the primal at 0 by at least its own ½‖w‖², which saves a pass."""
        assert self.point is not None
        primal = self._excused(self.point)
        needed = max(primal - self.dual, ROUNDING * primal) / GAIN_SHARE
        if self.stopping.violation or self.point.squared_norm / 2 > needed:
            return True
        return self._primal_at_zero - primal > needed

    def _is_zero_best(self) -> bool:
        assert self.point is not None
        return max(self._primal_at_zero, self._excused(self.point)) <= self.dual * (1 + ROUNDING)

    @cached_property
    def _primal_at_zero(self) -> float:
        return self._primal(self.solver.evaluate(np.zeros(self.solver.task.oracle.size_psi)))

    def _excused(self, point: Point) -> float:
        """Return the primal as if the hard constraints were met. `_certify` sees that they are."""
        hard = self.solver.task.hard
        slacks = hard.excused(point.slacks) if hard else point.slacks
        return self.objective.primal(point.squared_norm, slacks)

    def _primal(self, point: Point) -> float:
        return self.objective.primal(point.squared_norm, point.slacks)

    def _is_met(self) -> bool:
        assert self.point is not None
        primal, violation = self._excused(self.point), self.point.violation
        if self.solver.is_spent:  # what is left of the violation is rounding, so the gap decides
            violation = min(violation, self.stopping.violation or violation)
        return self.stopping.is_met(self.objective.c, primal, self.dual, violation, self.iteration)

    def _is_at_limit(self) -> bool:
        limit = self.stopping.max_iterations or self.solver.default_max_iterations
        return self.iteration >= limit

    def _rule(self) -> list[float | None]:
        return [self.stopping.epsilon, self.stopping.gap]
