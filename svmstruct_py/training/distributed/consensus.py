"""The n-slack objective over shards, by consensus ADMM (Boyd et al. 2011, section 7.2).

Shard k keeps its α, whose sum is vₖ = Σ α ΔΨ, and v = Σ vₖ. In a round, each shard improves its
α as if the weights were w + s · (the change in vₖ), for a step size s. Then, weight by weight,

    w ← (n w + s (v + the change in v)) / (n + s),

where n counts the shards that have moved that weight. At the optimum w = v. CoCoA+ sets w to v
in every round instead, and then needs a step as large as the number of shards to be stable.

The certificate does not rest on any of this. The primal comes from a search of every example at
w. Each round's α is feasible, and so is any mixture of them, of which the best gives the dual.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.statistics import merge
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm.n_slack import SETTLED
from svmstruct_py.learners.svm.solver import Point, Solver
from svmstruct_py.training.distributed.link import Fresh
from svmstruct_py.training.distributed.local_solver import LocalSolver, Slacks, Update
from svmstruct_py.training.distributed.member import SvmMember
from svmstruct_py.training.distributed.sums import Sums
from svmstruct_py.training.distributed.team import Vector

FIRST_STEP, LEAST_STEP = 0.2, 0.001
# A small step lets the shards move fast, and a large one keeps v close to w. It is steered so
# that ½‖w - v‖² is this large against the rest of the gap.
BALANCE, STEERING, MOST_CHANGE = 0.2, 0.25, 2.0
# Rounds on the working sets, between two searches.
FIRST_ROUNDS, MOST_ROUNDS, ROUNDS_IF_SLOW = 6, 20, 30


@dataclass(eq=False, repr=False)
class Totals(Objective):
    """The leader has two "slacks": the mean of the real ones, and the mean that is priced."""

    def mean_slack(self, slacks: Floats) -> float:
        return float(slacks[0])

    def primal(self, squared_norm: float, slacks: Floats) -> float:
        return squared_norm / 2 + self.c * float(slacks[1])


class ConsensusMember(SvmMember):
    """Only the changes in v travel. Each worker derives w from them, weight by weight, and so
    comes to the same bits.
    """

    def task(self) -> Task:
        def solver(c: float) -> Consensus:
            return Consensus(task, Totals(c, self.rule, np.ones(2)), self)

        task: Task = replace(super().task(), solver=solver)
        return task

    def begin(self) -> None:
        self.sums = Sums(self.size, self.shards[0].task.box)

    def restore(self, state: State, growth: float) -> None:
        self.sums.restore(state, growth)

    def assign(self, w: Packed) -> None:
        slots = self.sums.include(w.indices())
        self.sums.w[slots] = w.values

    def restate(self) -> None:
        self._add([each.restate(self.sums) for each in self.solvers(LocalSolver)])

    def improve(self, step: float, is_counted: bool) -> float:
        """Make a round, and return the gap that the working sets held."""
        change, gap = self._add(
            [each.improve(self.sums, step) for each in self.solvers(LocalSolver)]
        )
        self.sums.move(change, step)
        if is_counted:
            self.sums.count()
        return gap

    def search(self, at_mean: bool) -> tuple[Floats, Slacks]:
        """Search at w, or at its mean over the rounds that were counted. Return that, by slot."""
        self.keep(self.sums.places, w := self.sums.point(at_mean))
        own: Slacks = merge(
            [each.search_shared(self.sums, w) for each in self.solvers(LocalSolver)]
        )
        return w, self.team.collect(own)

    def measure(self, w: Packed, audited: bool) -> Slacks:
        own: Slacks = merge([each.search_at(w, audited) for each in self.solvers(LocalSolver)])
        return self.team.collect(own)

    def _add(self, updates: Sequence[Update]) -> tuple[Floats, float]:
        """Add all the shards' changes to v. Return their sum, and that of their gaps."""
        sums, links = self.sums, [each.link(self.sums) for each in self.solvers(LocalSolver)]
        fresh: Fresh = self.team.total(merge([update.fresh for update in updates]))
        slots = sums.include(fresh.places)
        sums.movers[slots] += fresh.counts
        own = [
            (Vector(link.change()), update.bound, update.gap)
            for link, update in zip(links, updates, strict=True)
        ]
        total, bound, gap = self.team.total(merge(own))
        sums.v += total.values
        if not self.team.rank:
            sums.mix(bound)
        return total.values, gap


class Consensus(Solver):
    """Runs on the leader."""

    name = "consensus"

    def __init__(self, task: Task, objective: Totals, member: ConsensusMember) -> None:
        super().__init__(task, objective, Pool(1), 0)
        member.ask("begin")
        self.member, self.sums, self.has_restated = member, member.sums, False
        self.step, self.iteration, self.constraints = FIRST_STEP, 0, 0

    def iterate(self, gap: float) -> Point:
        if not self.has_restated:  # shards that have outlived a loss still hold their α
            self.member.ask("restate")
            self.has_restated = True
        n_rounds = min(FIRST_ROUNDS + self.iteration // 3, MOST_ROUNDS)
        n_rounds = ROUNDS_IF_SLOW if self.task.hints.slow else n_rounds
        self.iteration += 1
        point = self._search(at_mean=self._optimise(n_rounds, SETTLED * gap))
        apart = self.sums.apart(point.w, self.sums.best)
        rest = self.objective.primal(point.squared_norm, point.slacks) - self.dual() - apart
        factor = (apart / (BALANCE * rest)) ** STEERING if rest > 0 else MOST_CHANGE
        self.step *= min(max(factor, 1 / MOST_CHANGE), MOST_CHANGE)
        self.step = min(max(self.step, LEAST_STEP), self.member.n_shards)
        return point

    def dual(self, recompute: bool = False) -> float:
        return self.sums.dual()

    def n_constraints(self) -> int:
        return self.constraints

    def members(self) -> tuple[Floats, Floats]:
        """They stay on the workers."""
        return np.zeros(0), np.zeros(0)

    def ray(self) -> tuple[float, float]:
        raise NotImplementedError("a cluster takes no hard margin")

    def state(self) -> State:
        return {"name": self.name, "iteration": self.iteration, **self.sums.state()}

    def restore(self, state: State, growth: float) -> None:
        """The working sets are not kept, so the shards find them again."""
        Sums(self.sums.size, self.task.box).restore(state, growth)  # a fault is to show here
        self.member.ask("restore", state, growth)
        self.iteration = stored.whole(state["iteration"])

    def start_near(self, w: Floats) -> Point:
        self.member.ask("assign", Packed.of(w))
        return self._search(at_mean=False)

    def evaluate(self, w: Floats) -> Point:
        w = self.task.box.nearest(w)
        return self._point(w, self.member.ask("measure", Packed.of(w), False))

    def certified(self, point: Point) -> Point:
        if not self.task.hard and not self.member.shards[0].task.audit:
            return point
        w = self.task.hard.nearest(point.oracle_w()) if self.task.hard else point.oracle_w()
        return self._point(w, self.member.ask("measure", Packed.of(w), True))

    def _optimise(self, n_rounds: int, enough: float) -> bool:
        """Say whether to search, as on one machine, at the mean of the later weights."""
        sums = self.sums
        for number in range(n_rounds):
            held = self.member.ask("improve", self.step, number >= n_rounds // 6)
            if held + sums.apart(sums.w, sums.v) <= enough or self.deadline.is_near():
                return False
        return True

    def _search(self, at_mean: bool) -> Point:
        started = time.perf_counter()
        point = self._point(*self.member.ask("search", at_mean))
        self.deadline.pass_seconds = time.perf_counter() - started
        return replace(point, among=(self.sums.size, self.sums.places))

    def _point(self, w: Floats, found: Slacks) -> Point:
        self.constraints = int(found.n_constraints)
        return Point(w, dot(w, w), self.checked(np.array([found.mean, found.priced])), np.zeros(2))
