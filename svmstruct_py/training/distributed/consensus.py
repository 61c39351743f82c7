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
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm.n_slack import SETTLED
from svmstruct_py.learners.svm.solver import Point, Solver
from svmstruct_py.training.distributed.local_solver import ONLINE_ROUNDS
from svmstruct_py.training.distributed.sums import Sums, half_square
from svmstruct_py.training.distributed.workers import Workers

FIRST_STEP, LEAST_STEP = 0.2, 0.001
# A small step lets the shards move fast, and a large one keeps v close to w. It is steered so
# that ½‖w - v‖² is this large against the rest of the gap.
BALANCE, STEERING, MOST_CHANGE = 0.2, 0.25, 2.0
# Rounds on the working sets, between two searches.
FIRST_ROUNDS, MOST_ROUNDS, ROUNDS_IF_SLOW = 6, 20, 30


@dataclass(eq=False, repr=False)
class Totals(Objective):
    """The driver has two "slacks": the mean of the real ones, and the mean that is priced."""

    def mean_slack(self, slacks: Floats) -> float:
        return float(slacks[0])

    def primal(self, squared_norm: float, slacks: Floats) -> float:
        return squared_norm / 2 + self.c * float(slacks[1])


@dataclass
class Traffic:
    """Of training proper. A round is one request to every shard, and their replies."""

    workers: int = 1
    rounds: int = 0
    n_bytes: int = 0


class Consensus(Solver):
    name = "consensus"

    def __init__(
        self, task: Task, objective: Totals, workers: Workers, traffic: Traffic, is_plugin: bool
    ) -> None:
        super().__init__(task, objective, Pool(1), 0)
        self.is_plugin = is_plugin
        self.workers, self.traffic, self.n_rebuilt = workers, traffic, workers.n_rebuilt
        self.sums = Sums(task.oracle.size_psi, len(workers), task.box)
        self.step, self.iteration, self.constraints = FIRST_STEP, 0, 0
        self.n_rounds = 0  # since a shard last began with no constraints

    def iterate(self, gap: float) -> Point:
        n_rounds = min(FIRST_ROUNDS + self.iteration // 3, MOST_ROUNDS)
        n_rounds = ROUNDS_IF_SLOW if self.task.hints.slow else n_rounds
        self.iteration += 1
        w = self._optimise(n_rounds, SETTLED * gap)
        point = self._search(w)
        apart = half_square(w - self.sums.box.nearest(self.sums.best))
        rest = self.objective.primal(point.squared_norm, point.slacks) - self.dual() - apart
        factor = (apart / (BALANCE * rest)) ** STEERING if rest > 0 else MOST_CHANGE
        self.step *= min(max(factor, 1 / MOST_CHANGE), MOST_CHANGE)
        self.step = min(max(self.step, LEAST_STEP), len(self.workers))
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
        self.sums.restore(state, growth)
        self.iteration = stored.whole(state["iteration"])

    def start_near(self, w: Floats) -> Point:
        slots = self.sums.include(places := np.flatnonzero(w))
        self.sums.w[slots] = w[places]
        return self._search(self.sums.w)

    def evaluate(self, w: Floats) -> Point:
        w = self.task.box.nearest(w)
        return self._measure(Packed.of(w), dot(w, w))

    def certified(self, point: Point) -> Point:
        if not self.is_plugin:
            return point
        w = self.task.hard.nearest(point.w) if self.task.hard else point.w
        return self._measure(Packed.of(w), dot(w, w), audited=True)

    def _optimise(self, n_rounds: int, enough: float) -> Floats:
        """Return where to search next: as on one machine, at the mean of the later weights."""
        total, count = np.zeros(0), 0
        for number in range(n_rounds):
            if self._round() <= enough or self.deadline.is_near():
                return self.sums.w
            if number >= n_rounds // 3:
                total, count = np.pad(total, (0, len(self.sums.w) - len(total))), count + 1
                total += self.sums.w
        return total / count

    def _round(self) -> float:
        """Return the gap that the working sets held."""
        sums = self.sums
        while True:
            if self.n_rebuilt != self.workers.n_rebuilt:
                self._restate()
            with self._one_round():
                if self.n_rounds <= ONLINE_ROUNDS:
                    updates = self.workers.ask("improve", self.c, sums.packed(sums.w), self.step)
                else:
                    updates = self.workers.ask_each(
                        "improve", lambda k: (self.c, sums.w[sums.moved[k]], self.step)
                    )
            if self.n_rebuilt == self.workers.n_rebuilt:
                break
        self.n_rounds += 1
        change, movers = sums.add(updates), np.maximum(sums.movers, 1)
        sums.w = (movers * sums.w + self.step * (sums.v + change)) / (movers + self.step)
        sums.box.clip(sums.w)
        apart = half_square(sums.w - sums.box.nearest(sums.v))
        return float(sum(update.gap for update in updates)) + apart

    def _restate(self) -> None:
        """v still has a lost shard's α in it, so sum it again."""
        while self.n_rebuilt != self.workers.n_rebuilt:
            self.n_rebuilt, self.n_rounds = self.workers.n_rebuilt, 0
            with self._one_round():
                updates = self.workers.ask("restate", self.c)
        self.sums.forget_alphas()
        self.sums.add(updates)

    def _search(self, w: Floats) -> Point:
        w = self.sums.box.nearest(w)
        return self._measure(self.sums.packed(w), dot(w, w))

    def _measure(self, packed: Packed, squared_norm: float, audited: bool = False) -> Point:
        started = time.perf_counter()
        with self._one_round():
            found = self.workers.ask("search", self.c, packed, audited)
        mean, priced, constraints = np.sum(found, axis=0)
        self.constraints, dense = int(constraints), packed.sparse(self.sums.size).dense()
        self.deadline.pass_seconds = time.perf_counter() - started
        return Point(dense, squared_norm, self.checked(np.array([mean, priced])), np.zeros(2))

    @contextmanager
    def _one_round(self) -> Iterator[None]:
        before = self.workers.n_bytes
        yield
        self.traffic.rounds += 1
        self.traffic.n_bytes += self.workers.n_bytes - before
