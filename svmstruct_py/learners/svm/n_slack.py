"""The n-slack cutting plane (Tsochantaridis et al. 2005), by block-coordinate ascent.

An iteration makes a few damped passes over the working sets, which need no search, and then
searches every example at a fixed w. That one pass gives both the primal and the next
constraints. Its examples are independent, so the result does not depend on the threads.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.objective import Objective, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.working_sets import BlockSweep
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.svm.carrying import still_valid
from svmstruct_py.learners.svm.proximal import Proximal
from svmstruct_py.learners.svm.solver import Point, Solver
from svmstruct_py.learners.svm.weights_in_use import WeightsInUse, reading_zero

# While w is far off, constraints go stale at once, so the first two passes update w after each
# batch. A batch is at most 1 in so many of the examples, and of the searches made so far.
BATCHES, BATCH_GROWTH = 64, 8
# Few of the first pass's constraints last, so it takes only 1 in so many examples.
FIRST_SHARE, LEAST_FIRST = 4, 256
# Passes over the working sets, in one iteration.
FIRST_PASSES, MOST_PASSES, PASSES_IF_SLOW = 3, 20, 50
# A small problem gets more, until they have read this many bytes of working sets.
CHEAP_BYTES = 2_000_000
# Each iteration may make one pass more, while the working sets hold this share of the last gap.
# With less, the rest of the gap needs a search. With far less, even the fewest passes end early.
UNSETTLED, SETTLED = 1 / 3, 0.05
BLOCKS_A_CALL = 20_000
SHRUNK = 0.7


class NSlack(Solver):
    name = "n-slack"
    by_slot = True  # False for a subclass that works on w itself

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        super().__init__(task, objective, pool, seed)
        prices = self.c * self.objective.shares
        self.weights = WeightsInUse(task, objective, prices, pool, self.by_slot)
        self.sets = self.weights.sets
        doubts = task.may_miss and not objective.hard
        self.known = np.zeros(task.oracle.n_examples) if doubts else None
        self.sweeps = [BlockSweep(oracle, self.sets, self.known) for oracle in self.oracles]
        self.owners = self.sets.list_blocks()
        self.iteration = self.n_searched = 0
        # Only the last step's own w is sure to meet the initial constraints.
        self.averaged = task.oracle.n_examples == len(task.costs)
        damped = self.averaged and not objective.hard
        self.proximal = Proximal(self.weights, pool, damped, task.box)
        self.bound = 0.0  # the highest dual so far: with damping it falls now and then

    def iterate(self, gap: float) -> Point:
        with self.weights.growing():
            return self._iterate(gap)

    def _iterate(self, gap: float) -> Point:
        if self.iteration == 0:
            self._search_online()
            for held in self._plain_passes(self._least_passes() - FIRST_PASSES):
                if held <= 0:
                    break
            self._search_online()
        self.proximal.adapt(gap)
        squared_norm = self.proximal.run(
            self._pass, self._passes(gap), self.averaged, SETTLED * gap
        )
        self.iteration += 1
        self._raise_bound()
        return self.weights.point(squared_norm, *self.search_all(self.weights.publish()))

    def search_all(self, w: Floats) -> tuple[Floats, Floats]:
        """Add every example's constraint at `w`; return the slacks and their bounds."""
        slacks, bounds = self.measure(w, self.sweeps)
        self.owners = self.sets.list_blocks()
        return slacks if self.known is None else np.maximum(slacks, self.known), bounds

    def dual(self, recompute: bool = False) -> float:
        return self.bound

    def n_constraints(self) -> int:
        return self.sets.n_constraints

    def members(self) -> tuple[Floats, Floats]:
        return self.sets.members()

    def ray(self) -> tuple[float, float]:
        bound, direction = self.sets.ray()
        return bound, dot(direction, self.task.image(direction))

    def state(self) -> State:
        return {
            "name": self.name,
            "iteration": self.iteration,
            "sets": self.sets.dump(),
            "proximal": self.proximal.state(),
        }

    def restore(self, state: State, growth: float) -> None:
        alphas = stored.array(state["sets"]["alphas"], np.float64, None)
        self.proximal.restore(state["proximal"], growth)
        self.take_sum(self.sets.load({**state["sets"], "alphas": growth * alphas}))
        self.owners = self.sets.list_blocks()
        # Another C needs other constraints, so searches should come often again.
        self.iteration = stored.whole(state["iteration"]) if growth == 1 else 1

    def take_sum(self, total: Floats) -> None:
        """Go on from Σ α ΔΨ."""
        self.proximal.hold(total)
        self._raise_bound()

    def start_near(self, w: Floats) -> Point:
        """The constraints that a smaller w breaks are those that w barely meets."""
        self.search_all(self.task.box.nearest(SHRUNK * w))
        w = self.task.box.nearest(w)
        self.weights.assign(places := np.flatnonzero(w), w[places])
        self.take_sum(np.zeros(len(self.sets.w)))
        self.iteration = 1
        return Point.at(w, None, *self.search_all(w))

    def at_zero(self) -> Point:
        if not self.weights.is_sparse:
            return super().at_zero()
        with reading_zero(self.oracles) as w:
            return Point(np.zeros(0), 0.0, *self.measure(w))

    def follow(self, earlier: Solver, point: Point) -> Point:
        """Keep the constraints that still hold, with their α."""
        changed = self.task.changed
        if changed is None or not isinstance(earlier, NSlack) or not earlier.n_constraints():
            return super().follow(earlier, point)
        state = earlier.state()
        self.restore({**state, "iteration": 1, "sets": still_valid(state["sets"], changed)}, 1)
        return point.scaled(1, *self.search_all(point.oracle_w()))

    def _raise_bound(self) -> None:
        self.bound = max(self.sets.dual_without_norm() - self.proximal.norm_term(), self.bound)

    def _search_online(self) -> None:
        """Search a batch on all threads, visit its blocks, and go on to the next."""
        order, at = self.rng.permutation(self.examples), 0
        if not self.n_searched:
            order = order[: max(len(order) // FIRST_SHARE, LEAST_FIRST)]
        self.weights.publish()
        slacks, bounds = np.zeros((2, self.task.oracle.n_examples))
        while at < len(order):
            size = max(min(len(order) // BATCHES, self.n_searched // BATCH_GROWTH), 1)
            batch = order[at : at + size]
            w = self.task.box.nearest(self.weights.published)
            self.search(np.sort(batch), w, slacks, bounds, self.sweeps)
            n_blocks = len(self.sets.list_blocks(batch))
            self.sets.optimise(np.arange(n_blocks), np.empty(n_blocks))
            self.sets.publish_listed()
            at, self.n_searched = at + size, self.n_searched + size
            if self.deadline.is_near():
                break
        self.owners = self.sets.list_blocks()

    def _pass(self, copies: Sequence[Floats]) -> float:
        """Deal the blocks into a group for each copy of w. Return the gap that they held.

        Initial constraints may be stiff. Visiting them last leaves them met.
        """
        gaps = np.zeros(len(self.owners))
        n_own = int(np.searchsorted(self.owners, len(self.task.costs)))
        order = np.concatenate([self.rng.permutation(n_own), np.arange(n_own, len(gaps))])
        groups = np.array_split(order, len(copies))

        def visit(number: int) -> None:
            for at in range(0, len(group := groups[number]), BLOCKS_A_CALL):
                self.sets.optimise(group[at : at + BLOCKS_A_CALL], gaps, copies[number])

        self.pool.each(visit, range(len(copies)))
        return float(gaps.sum())

    def _least_passes(self) -> int:
        return max(
            FIRST_PASSES,
            min(CHEAP_BYTES * (1 + self.iteration // 4) // (self.sets.n_bytes + 1), 1000),
            (self.task.hints.passes or PASSES_IF_SLOW) if self.task.hints.slow else 0,
        )

    def _passes(self, gap: float) -> Iterator[int]:
        least, most = self._least_passes(), min(FIRST_PASSES + self.iteration, MOST_PASSES)
        allowed = self.stopping.allowed_gap(self.c, self.bound) if self.iteration else 0
        enough = max(UNSETTLED * gap, allowed / 2)
        for number in self._until_deadline(max(least, most)):
            if number >= least and self.proximal.held + self.proximal.lag <= enough:
                break
            yield number

    def _plain_passes(self, count: int) -> Iterator[float]:
        """Visit the working sets on w itself, and yield the gap that they held in each pass."""
        return (self._pass([self.sets.w]) for _ in self._until_deadline(count))

    def _until_deadline(self, count: int) -> Iterator[int]:
        for number in range(count):
            yield number
            if self.deadline.is_near():
                break
