"""The default solver: n-slack, which hands over to 1-slack if it stalls.

Coordinate ascent crawls when many examples share a few features and C is large, or the
features are badly scaled. With few weights, 1-slack solves its QP exactly and does not care.
"""

import logging
import math
from dataclasses import replace

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.engine import Task
from svmstruct_py.learners.n_slack import NSlack
from svmstruct_py.learners.one_slack import OneSlack
from svmstruct_py.learners.solver import Point, Solver
from svmstruct_py.objective import Objective
from svmstruct_py.pool import Pool

log = logging.getLogger(__name__)

MOST_WEIGHTS = 20_000
# Stalled: the last WINDOW iterations have not halved the gap.
WINDOW = 10


class Handover(Solver):
    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        self.current: Solver = NSlack(task, objective, pool, seed)
        self.name = self.current.name
        self.may_hand_over = task.oracle.size_psi <= MOST_WEIGHTS and not objective.rule.squared
        self.distances: list[float] = []
        self.earlier_dual = -math.inf
        self.point: Point | None = None

    def iterate(self, gap: float) -> Point:
        if self.may_hand_over and self.point is not None:
            hard = self.objective.hard
            self.distances.append(self.objective.mean_slack(self.point.slacks) if hard else gap)
            if min(self.distances) > min(self.distances[:-WINDOW], default=math.inf) / 2:
                self._hand_over(replace(self.point, w=self.point.w.copy()))
        self.point = self.current.iterate(gap)
        return self.point

    def dual(self, recompute: bool = False) -> float:
        return max(self.earlier_dual, self.current.dual(recompute))

    def n_constraints(self) -> int:
        return self.current.n_constraints()

    def ray(self) -> tuple[float, Floats]:
        return self.current.ray()

    def _hand_over(self, point: Point) -> None:
        log.info("n-slack has stalled, so 1-slack takes over")
        self.may_hand_over, self.earlier_dual = False, self.current.dual(recompute=True)
        self.current = successor = OneSlack(self.task, self.objective, self.pool, 0)
        successor.start_near(point)
        self.name, self.default_max_iterations = successor.name, successor.default_max_iterations
