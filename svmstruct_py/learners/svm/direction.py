"""Weights that point the right way, for an objective whose optimum is 0.

That is so when the loss is all or nothing, and no w gets an example wholly right. A prediction
needs only w's direction, and any w that is short enough is within the allowed gap. The one taken
has the least ratio of the margin by which its own mistakes win to the margin of a typical output:
it minimises  max(the perceptron's loss, 1 - typical·w),  which is a 1-slack problem.
"""

import math
from dataclasses import replace

import numpy as np

from svmstruct_py.core.limits import available_memory
from svmstruct_py.core.objective import Violation, dot
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.learners.svm.one_slack import OneSlack
from svmstruct_py.learners.svm.solver import Point, Solver

# The search is made at weights so large that the loss only breaks ties.
MAGNIFICATION = 2.0**30
N_PROBES, MOST_STEPS, GAP = 8, 150, 0.02
# C, over the squared norm of the least weights that give a typical output the margin 1.
STRENGTH = 1e8
VECTORS = 8  # as long as w, which finding the direction holds at once


class Direction(OneSlack):
    def __init__(self, solver: Solver) -> None:
        super().__init__(solver.task, replace(solver.objective, rule=Violation()), solver.pool, 0)
        self.unit = self.task.scale.unit_norm(solver.objective.rule)
        self.trusts_primal, self.shrinking = True, None
        self.typical = np.zeros(self.task.oracle.size_psi)
        for _ in range(N_PROBES):
            probe = self.task.image(self.rng.normal(size=len(self.typical)))
            self.typical += (self._mistakes(probe) + self._mistakes(-probe)) / (2 * N_PROBES)

    def find(self) -> Point | None:
        squared_length = dot(self.typical, self.task.image(self.typical))
        if not squared_length > 1e-20 * self.task.scale.squared_norm:
            return None
        self.c = STRENGTH / squared_length
        point, gap = self.iterate(0), self.c
        for _ in range(MOST_STEPS):
            point = self.iterate(gap)
            if (gap := self._primal(point) - self.dual()) <= GAP * self._primal(point):
                break
        return point if point.squared_norm > 0 else None

    def _mistakes(self, w: Floats) -> Floats:
        """Return the mean ΔΨ of the outputs that w prefers."""
        return self._sweep(w * (MAGNIFICATION * self.unit / (math.sqrt(dot(w, w)) or 1)))[0]

    def _search(self, w: Floats, coefficients: Floats | None) -> Point:
        cut = self._mistakes(w)
        slack, shortfall = -dot(cut, w), 1 - dot(self.typical, w)
        self.cuts.add(*((cut, 0.0) if slack > shortfall else (self.typical, 1.0)))
        return Point.at(w, coefficients, np.array([max(slack, shortfall, 0)]), np.zeros(1))

    def _primal(self, point: Point) -> float:
        return point.squared_norm / 2 + self.c * float(point.slacks[0])


def short_weights(solver: Solver, most_primal: float) -> Point | None:
    """Return weights in a useful direction, whose primal is at most `most_primal`."""
    has_room = VECTORS * 8 * solver.task.oracle.size_psi < available_memory()
    if not has_room or (point := Direction(solver).find()) is None:
        return None
    factor = solver.task.scale.unit_norm(solver.objective.rule) / math.sqrt(point.squared_norm)
    for _ in range(MOST_STEPS // 10):
        found = point.scaled(factor, *solver.measure(factor * point.w))
        if solver.objective.primal(found.squared_norm, found.slacks) <= most_primal:
            return found
        factor /= 10
    return None
