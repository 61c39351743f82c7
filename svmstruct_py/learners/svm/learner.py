"""The structural SVM: a solver, and the weights that its certificate is to stand for."""

import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.certificate import Certificate
from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.learner import Bounds, Learner, Settings, Solution, unbounded
from svmstruct_py.core.objective import Objective, Violation
from svmstruct_py.core.options import Option
from svmstruct_py.core.task import Fit, Margins, Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm.choice import SOLVERS, create_solver
from svmstruct_py.learners.svm.direction import short_weights
from svmstruct_py.learners.svm.hard_margin import HardMargin
from svmstruct_py.learners.svm.solver import Point, Solver

log = logging.getLogger(__name__)

# Where even w = 0 is about within the allowed gap, a run goes on until its gap is at most this
# share of what it has gained over 0, or until it has made so many more iterations for each so far.
GAIN_SHARE, PATIENCE, LEAST_PATIENCE = 0.1, 3, 30
ROUNDING = 1e-12
INDEFINITE = "the squared norm of w is negative: this kernel is far from an inner product."
RESCALINGS = ("margin", "slack")


@dataclass(frozen=True, kw_only=True)
class SvmSolution(Solution):
    """`members` is the α and the squared length of each constraint in the final working set."""

    point: Point
    members: tuple[Floats, Floats]


class Svm(Learner[Task]):
    """`point` is None until a hard margin has been met."""

    name, summary = "svm", "counts nothing"
    options = (
        Option(
            "solver",
            None,
            "Default: the fastest for the problem, then 1-slack if it stalls.",
            choices=tuple(SOLVERS),
        ),
        Option("rescaling", "margin", "What the loss scales.", choices=RESCALINGS),
        Option("squared_slacks", False, "Penalise the squares of the slacks."),
    )
    stochastic = plain_tasks_only = False

    @classmethod
    def check(cls, settings: Settings, c: float | None) -> None:
        if settings["squared_slacks"] and (settings["solver"] == "1-slack" or c == math.inf):
            raise UsageError(Message("{squared_slacks} needs {solver:n-slack} and a finite {c}."))

    @classmethod
    def keeps_sparse_weights(cls, settings: Settings, c: float | None) -> bool:
        return settings["solver"] in (None, "n-slack") and c != math.inf

    @classmethod
    def rule(cls, settings: Settings) -> Violation:
        return Violation(settings["rescaling"] == "slack", settings["squared_slacks"])

    def set_up(self) -> None:
        task, stopping, rule = self.task, self.stopping, self.rule(self.settings)
        if task.box and self.c == math.inf:
            raise UsageError(Message("this problem bounds its weights, so it needs a finite {c}."))
        if task.solver:
            solver: Solver = task.solver(self.c)
        else:
            objective = Objective(self.c, rule, task.shares(len(task.costs)))
            solver = create_solver(self.settings["solver"], task, objective, self.pool, self.seed)
        self.solver, self.objective, self.finite_c = solver, solver.objective, solver.c
        self.default_max_iterations = solver.default_max_iterations
        self.hard_margin = HardMargin(solver, stopping) if self.objective.hard else None
        solver.deadline.at, solver.needs_alphas = stopping.deadline, bool(stopping.violation)
        solver.stopping = stopping
        self.n_constraints, self.gap, self.dual = 0, 0.0, 0.0
        self.restored: State | None = None  # until it is judged
        self.point: Point | None = None
        # The primal rises now and then, so a run that may be cut short remembers the lowest.
        # After an inexact search that would just be the luckiest.
        self.trusts_primal = task.exact and task.convex and not self.hard_margin
        self.best: Point | None = None
        self.has_start = False
        self.met_at = 0  # the iteration at which the gap was first small enough

    def start_near(self, w: Floats) -> None:
        point = self.solver.start_near(w)
        if self.trusts_primal:
            self.best, self.has_start = point, True

    def follow(self, earlier: Learner[Task], solution: Solution) -> Certificate:
        assert isinstance(earlier, Svm)
        assert isinstance(solution, SvmSolution)
        point = self.solver.follow(earlier.solver, solution.point)
        return self._assessed(solution, point)

    def assess(self, solution: Solution) -> Certificate:
        assert isinstance(solution, SvmSolution)
        return self._assessed(solution, self.solver.measured(solution.point))

    def _assessed(self, solution: SvmSolution, point: Point) -> Certificate:
        hard, norm = self.task.hard, solution.point.squared_norm
        slacks = hard.excused(point.slacks) if hard else point.slacks
        return unbounded(solution.certificate, self.objective, norm, slacks)

    def step(self) -> None:
        solver, self.restored = self.solver, None
        self.point = solver.iterate(self.gap)
        self.dual, self.n_constraints = solver.dual(), solver.n_constraints()
        self.has_stalled, self.seconds_to_finish = solver.has_stalled, solver.deadline.pass_seconds
        self.default_max_iterations = solver.default_max_iterations

    def judge(self, last: bool) -> None:
        point = self.point
        assert point is not None
        if self.restored is not None:
            self._judge_restored(point, self.restored, last)
            self.restored = None
            return
        if self.hard_margin:
            self.point, self.converged = self.hard_margin.judge(
                point, self.dual, self.iteration, last
            )
        else:
            self.gap = self._primal(point) - self.dual
            self._choose(point, last)
            self.converged = self._is_met() and (last or self._is_worth_keeping())
        if self.point is not None and (self.converged or last):
            # Running sums decided to stop. Where they may drift, the dual is worked out anew.
            least = 0.0 if self.task.convex else -math.inf
            self.point = replace(self.point, squared_norm=max(self.point.squared_norm, least))
            self.dual = self.solver.dual(recompute=True)
            if not self.hard_margin:
                self._certify()

    def bounds(self) -> Bounds:
        primal = self._primal(self.point) if self.point else None
        return Bounds(primal, self.dual, self.n_constraints)

    def solution(self) -> SvmSolution:
        point, task = self.point, self.task
        assert point is not None
        mean_slack = self.objective.mean_slack(point.slacks)
        certificate = self.certificate(mean_slack)
        if task.complete:
            task.complete(point.weights, point.w)
        return SvmSolution(
            point.model_weights(),
            certificate,
            {"solver": self.solver.name},
            fit=_fit(task.margins, point, self.c) if task.margins else None,
            warning=INDEFINITE * (point.squared_norm < 0),
            point=point,
            members=self.solver.members(),
        )

    def state(self) -> State:
        return {
            "dual": self.dual,
            "constraints": self.n_constraints,
            "converged_under": self._rule() if self.converged else None,
            "point": self.point and self.point.state(),
            "solver": self.solver.state(),
        }

    def restore(self, state: State, growth: float) -> None:
        """A state that was compacted has no solver."""
        if "solver" in state:
            self.solver.restore(state["solver"], growth)
            self.default_max_iterations = self.solver.default_max_iterations
        if growth != 1:
            return
        self.dual, self.n_constraints = (
            stored.real(state["dual"]),
            stored.whole(state["constraints"]),
        )
        if state["point"] is not None:
            self.point, self.restored = Point.from_state(state["point"], self.task), state

    def _judge_restored(self, point: Point, state: State, last: bool) -> None:
        self.converged = state["converged_under"] == self._rule()
        if not self.hard_margin:
            self.gap = max(self._primal(point) - self.dual, 0)
            self.converged = self._is_met() and bool(state["converged_under"] or self._has_gained())
            if self.converged or last:
                self._certify()
        self.best = point if self.trusts_primal else None
        if not (self.converged or last) and "solver" not in state and point.coefficients is None:
            self.start_near(point.oracle_w())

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
        self.point, task = self.solver.certified(self.point), self.task
        self.gap = max(self.gap, self._primal(self.point) - self.dual)
        self.converged = self._is_met()
        # The hinge has α to give, and under it 0 is a true answer. Probes would leave a box.
        if not self.converged or task.margins or task.solver or task.box or self._has_gained():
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
        return self._primal(self.solver.at_zero())

    def _excused(self, point: Point) -> float:
        """Return the primal as if the hard constraints were met. `_certify` sees that they are."""
        hard = self.task.hard
        slacks = hard.excused(point.slacks) if hard else point.slacks
        return self.objective.primal(point.squared_norm, slacks)

    def _primal(self, point: Point) -> float:
        return self.objective.primal(point.squared_norm, point.slacks)

    def _is_met(self) -> bool:
        assert self.point is not None
        primal, violation = self._excused(self.point), self.point.violation
        if self.solver.has_stalled:  # what is left of the violation is rounding, so the gap decides
            violation = min(violation, self.stopping.violation or violation)
        return self.stopping.is_met(self.objective.c, primal, self.dual, violation, self.iteration)

    def _rule(self) -> list[float | None]:
        return [self.stopping.epsilon, self.stopping.gap]


def _fit(margins: Margins, point: Point, c: float) -> Fit:
    intercept = point.weights[-1] * (1 if margins.free else margins.bias)
    scores = margins.rows.scores(point.w[:-1], 1)[:, 0] + intercept
    bounded = np.zeros(len(scores), bool)
    if point.alphas is not None:
        bounded = (point.alphas > 0) & (point.alphas / c >= margins.weights * (1 - 1e-9))
    return Fit(margins, scores, point.alphas, bounded)
