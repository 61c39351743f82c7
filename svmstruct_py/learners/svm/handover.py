"""A default solver, which hands over to 1-slack if it stalls.

Coordinate ascent crawls when many examples share a few features and C is large, or the
features are badly scaled. With few weights, 1-slack solves its QP exactly and does not care.
"""

import logging
import math

from svmstruct_py.core.callbacks import State
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm.one_slack import OneSlack
from svmstruct_py.learners.svm.solver import Point, Solver, has_stalled

log = logging.getLogger(__name__)

# Squared slacks need a tangent for each direction, so they are handed over with fewer.
MOST_WEIGHTS, MOST_IF_SQUARED = 20_000, 1000


class Handover(Solver):
    def __init__(self, first: Solver) -> None:
        task, objective = first.task, first.objective
        super().__init__(task, objective, first.pool, 0)
        self.current, self.name, self.deadline = first, first.name, first.deadline
        most = MOST_IF_SQUARED * task.exact if objective.rule.squared else MOST_WEIGHTS
        self.may_hand_over = task.oracle.size_psi <= most and task.convex
        self.distances: list[float] = []
        self.earlier_dual = -math.inf
        self.point: Point | None = None

    def iterate(self, gap: float) -> Point:
        if self.may_hand_over and self.point is not None:
            hard = self.objective.hard
            self.distances.append(self.objective.mean_slack(self.point.slacks) if hard else gap)
            is_stuck = has_stalled(self.distances) and not self.current.will_finish
            if is_stuck or self.current.has_stalled:
                self._hand_over(self.point.scaled(1, self.point.slacks, self.point.bounds))
        self.current.needs_alphas, self.current.stopping = self.needs_alphas, self.stopping
        self.point = self.current.iterate(gap)
        self.has_stalled = self.current.has_stalled and not self.may_hand_over
        return self.point

    @property
    def will_finish(self) -> bool:
        return self.current.will_finish

    def dual(self, recompute: bool = False) -> float:
        return max(self.earlier_dual, self.current.dual(recompute))

    def n_constraints(self) -> int:
        return self.current.n_constraints()

    def members(self) -> tuple[Floats, Floats]:
        return self.current.members()

    def ray(self) -> tuple[float, float]:
        return self.current.ray()

    def state(self) -> State:
        return {**self.current.state(), "earlier_dual": max(self.earlier_dual, 0.0)}

    def restore(self, state: State, growth: float) -> None:
        if state["name"] == OneSlack.name:
            self._succeed()
            # The optimum only rises with C, so a bound for a smaller one holds.
            self.earlier_dual = stored.real(state.get("earlier_dual", 0.0)) * (growth >= 1)
        self.current.restore(state, growth)

    def at_zero(self) -> Point:
        return self.current.at_zero()

    def start_near(self, w: Floats) -> Point:
        return self.current.start_near(w)

    def follow(self, earlier: Solver, point: Point) -> Point:
        earlier = earlier.current if isinstance(earlier, Handover) else earlier
        if isinstance(earlier, OneSlack) and self.may_hand_over:
            self._succeed()
        return self.current.follow(earlier, point)

    def _hand_over(self, point: Point) -> None:
        log.info("%s has stalled, so 1-slack takes over", self.name)
        self.earlier_dual = self.current.dual(recompute=True)
        self._succeed().search_near(point)

    def _succeed(self) -> OneSlack:
        self.current = successor = OneSlack(self.task, self.objective, self.pool, 0)
        self.name, self.default_max_iterations = successor.name, successor.default_max_iterations
        self.may_hand_over, successor.deadline = False, self.deadline
        return successor
