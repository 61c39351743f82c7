"""The 1-slack solver over shards. A cut is the sum of theirs, and the leader has the QP."""

from dataclasses import replace

import numpy as np

from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import merge
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.learners.svm.one_slack import OneSlack
from svmstruct_py.learners.svm.solver import Point
from svmstruct_py.training.distributed.member import SvmMember
from svmstruct_py.training.distributed.team import Vector

# A constraint, the mean slack where it was found, and its bound.
Cut = tuple[Vector, float, float]


class LocalCuts(OneSlack):
    def cut(self, w: Floats, audited: bool) -> Cut:
        total, slacks, bounds = self._sweep(w)
        bound = dot(self.shares, np.where(slacks > 0, bounds, 0))
        if audited and self.task.audit:
            slacks = self.task.audit(w, slacks)
        return Vector(total), dot(self.shares, slacks), bound


class CutMember(SvmMember):
    def task(self) -> Task:
        def audit(w: Floats, slacks: Floats) -> Floats:
            return np.maximum(slacks, [self.ask("cut", Packed.of(w), True)[1], 0])

        def solver(c: float) -> SharedCuts:
            return SharedCuts(task, Objective(c, self.rule, np.array([1.0, 0.0])), self)

        task: Task = replace(
            super().task(), solver=solver, audit=audit if self.shards[0].task.audit else None
        )
        return task

    def cut(self, w: Packed, audited: bool) -> Cut:
        self.keep(w.indices(), w.values)
        dense = Vector.unpacked(w, self.size).values
        own: Cut = merge([each.cut(dense, audited) for each in self.solvers(LocalCuts)])
        return self.team.collect(own)


class SharedCuts(OneSlack):
    """Runs on the leader. Its first slack is the mean of all, and its second is idle."""

    def __init__(self, task: Task, objective: Objective, member: CutMember) -> None:
        super().__init__(task, objective, Pool(1), 0)
        self.member = member

    def evaluate(self, w: Floats) -> Point:
        w = self.task.box.nearest(w)
        return Point.at(w, None, *self._sweep(w)[1:])

    def _sweep(self, w: Floats) -> tuple[Floats, Floats, Floats]:
        total, slack, bound = self.member.ask("cut", Packed.of(w), False)
        return total.values, self.checked(np.array([slack, 0.0])), np.array([bound, 0.0])
