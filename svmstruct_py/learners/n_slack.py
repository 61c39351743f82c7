"""The n-slack cutting plane (Tsochantaridis et al. 2005), by block-coordinate ascent.

An iteration makes a few passes over the working sets, which need no search, and then
searches every example at a fixed w. That one pass gives both the primal and the next
constraints. Its examples are independent, so the result does not depend on the threads.
"""

import numpy as np

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.cython_ext.working_sets import BlockSweep, WorkingSets
from svmstruct_py.data_formats import stored
from svmstruct_py.engine import Task
from svmstruct_py.keeping import State
from svmstruct_py.learners.solver import Point, Solver
from svmstruct_py.objective import Objective, dot
from svmstruct_py.pool import Pool

# While w is far off, constraints go stale at once, so the first passes update as they search.
ONLINE_PASSES = 2
# Passes over the working sets, in one iteration.
FIRST_PASSES, MOST_PASSES, PASSES_IF_SLOW = 2, 20, 50
# A small problem gets more, until they have read this many bytes of working sets.
CHEAP_BYTES = 2_000_000
# The passes end early when the working sets hold this little of the gap.
SETTLED = 0.05
# w is averaged over the passes when it has at most this many entries for each constraint.
AVERAGING_RATIO = 10
BLOCKS_A_CALL = 20_000
SHRUNK = 0.7


class NSlack(Solver):
    name = "n-slack"

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        prices, points = self.c * objective.shares, task.matrix.sources if task.matrix else None
        self.sets = WorkingSets(task.oracle, prices, objective.rule.squared, points)
        self.known = None if task.exact or objective.hard else np.zeros(task.oracle.n_examples)
        self.sweeps = [BlockSweep(oracle, self.sets, self.known) for oracle in self.oracles]
        self.owners = self.sets.list_blocks()
        self.iteration = 0

    def iterate(self, gap: float) -> Point:
        if self.iteration == 0:
            for _ in range(ONLINE_PASSES):
                self._search_online()
                w = self._optimise(0.0)
        else:
            w = self._optimise(SETTLED * gap)
        self.iteration += 1
        squared_norm = self.sets.squared_norm if w is self.sets.w else dot(w, w)
        return Point(w, squared_norm, *self.search_all(w))

    def search_all(self, w: Floats) -> tuple[Floats, Floats]:
        """Add every example's constraint at `w`; return the slacks and their bounds."""
        slacks, bounds = self.measure(w, self.sweeps)
        self.owners = self.sets.list_blocks()
        return slacks if self.known is None else np.maximum(slacks, self.known), bounds

    def dual(self, recompute: bool = False) -> float:
        if recompute:
            self.sets.squared_norm = dot(self.sets.w, self.sets.w)
        return self.sets.dual_without_norm() - self.sets.squared_norm / 2

    def n_constraints(self) -> int:
        return self.sets.n_constraints

    def members(self) -> tuple[Floats, Floats]:
        return self.sets.members()

    def ray(self) -> tuple[float, float]:
        bound, direction = self.sets.ray()
        return bound, dot(direction, self.task.image(direction))

    def state(self) -> State:
        return {"name": self.name, "iteration": self.iteration, "sets": self.sets.dump()}

    def restore(self, state: State, growth: float) -> None:
        alphas = stored.array(state["sets"]["alphas"], np.float64, None)
        self.take_sum(self.sets.load({**state["sets"], "alphas": growth * alphas}))
        self.owners, self.iteration = self.sets.list_blocks(), stored.whole(state["iteration"])

    def take_sum(self, total: Floats) -> None:
        """Set w from Σ α ΔΨ."""
        self.sets.w[:], self.sets.squared_norm = total, dot(total, total)

    def start_near(self, w: Floats) -> Point:
        """The constraints that a smaller w breaks are those that w barely meets."""
        self.search_all(SHRUNK * w)
        self.iteration = 1
        return Point.at(w, None, *self.search_all(w))

    def _search_online(self) -> None:
        sweep, (slacks, bounds) = self.sweeps[0], np.zeros((2, self.task.oracle.n_examples))
        sweep.online = True
        for piece in self.pieces(self.rng.permutation(self.examples)):
            sweep.run(piece, self.sets.w, slacks, bounds)
            if self.deadline.is_near():
                break
        sweep.online = False
        self.owners = self.sets.list_blocks()

    def _pass(self, gaps: Floats) -> None:
        """Initial constraints may be stiff. Visiting them last leaves them met."""
        n_own = int(np.searchsorted(self.owners, len(self.task.costs)))
        order = np.concatenate([self.rng.permutation(n_own), np.arange(n_own, len(gaps))])
        for at in range(0, len(order), BLOCKS_A_CALL):
            self.sets.optimise(order[at : at + BLOCKS_A_CALL], gaps)

    def _optimise(self, enough: float) -> Floats:
        """Pass over the working sets; return the weights at which to search next.

        With few features, every step moves every score, and w jitters around the
        optimum. The mean over the later passes then has a much lower primal.
        """
        sets, gaps = self.sets, np.zeros(len(self.owners))
        has_initial = (self.owners[-1:] >= len(self.task.costs)).any()
        n_passes = max(
            min(FIRST_PASSES + self.iteration // 3, MOST_PASSES),
            min(CHEAP_BYTES * (1 + self.iteration // 4) // (sets.n_bytes + 1), 1000),
            PASSES_IF_SLOW if self.task.slow else 0,
        )
        averaging = len(sets.w) <= AVERAGING_RATIO * sets.n_constraints and not has_initial
        total, count = np.zeros(len(sets.w) if averaging else 0), 0
        for number in range(n_passes):
            self._pass(gaps)
            if averaging and number >= n_passes // 3:
                total += sets.w
                count += 1
            if gaps.sum() <= enough:
                return sets.w
            if self.deadline.is_near():
                break
        return total / count if count > 1 else sets.w
