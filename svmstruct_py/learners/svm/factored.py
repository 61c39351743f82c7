"""The max-margin QP in node and edge marginals (Taskar et al. 2003), by structured SMO."""

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.objective import Objective, Violation, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.factored_dual import FactoredDual
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.pieces import pieces_of
from svmstruct_py.learners.svm.solver import Point, Solver

FIRST_PASSES, MOST_PASSES = 2, 30
# A small problem gets more passes, until they have visited this many tokens.
CHEAP_TOKENS = 20_000


class Factored(Solver):
    name = "factored"

    def __init__(self, task: Task, objective: Objective, pool: Pool, seed: int) -> None:
        if task.factors is None or objective.rule != Violation():
            raise UsageError(
                Message(
                    "{solver:factored} needs a loss that adds up along a chain: sequence with "
                    "{loss:hamming}, or multiclass with one slack, under margin rescaling and "
                    "linear slacks."
                )
            )
        if objective.hard:
            raise UsageError(
                Message("{solver:factored} needs a finite {c}, to which the marginals sum.")
            )
        if task.matrix:
            raise UsageError(
                Message("{solver:factored} keeps w itself, so a kernel needs {low_rank}.")
            )
        super().__init__(task, objective, pool, seed)
        self.factors = task.factors
        self.marginals = FactoredDual(*task.factors, self.c * objective.shares)
        self.iteration = self.n_variables = 0

    def iterate(self, gap: float) -> Point:
        """Sequences that had nothing to move sit out two passes in three."""
        self.iteration += 1
        n_passes = min(FIRST_PASSES + self.iteration, MOST_PASSES)
        n_passes = max(n_passes, min(CHEAP_TOKENS // len(self.factors.truth), 1000))
        w, gaps, examples = self.marginals.w, np.zeros(len(self.task.costs)), self.examples
        mean, count = np.zeros(len(w)), 0
        for number in range(n_passes):
            for piece in pieces_of(self.rng.permutation(examples), 1):
                self.marginals.optimise(piece, gaps)
            examples = self.examples[gaps[self.examples] > 0] if number % 3 < 2 else self.examples
            if number >= n_passes // 2:
                mean += w
                count += 1
        mean /= count
        return Point.at(mean, None, *self.measure(mean))

    def dual(self, recompute: bool = False) -> float:
        (tokens, cliques, masses), (_, truth, losses) = self.marginals.entries(), self.factors
        self.n_variables, w = len(masses), self.marginals.w
        return dot(masses, losses[truth[tokens], cliques % len(losses)]) - dot(w, w) / 2

    def n_constraints(self) -> int:
        return self.n_variables

    def members(self) -> tuple[Floats, Floats]:
        return np.zeros(0), np.zeros(0)

    def state(self) -> State:
        entries = dict(zip(("tokens", "cliques", "masses"), self.marginals.entries(), strict=True))
        own = {"name": self.name, "iteration": self.iteration, "w": self.marginals.w.copy()}
        return own | entries

    def restore(self, state: State, growth: float) -> None:
        """The marginals sum to C, so they and w grow with it."""
        masses, w = stored.array(state["masses"], np.float64, None), self.marginals.w
        self.marginals.load(state["tokens"], state["cliques"], growth * masses)
        w[:] = growth * stored.array(state["w"], np.float64, len(w))
        self.iteration = stored.whole(state["iteration"])

    def start_near(self, w: Floats) -> Point:
        raise UsageError(
            Message("{solver:factored} cannot start from weights, so it takes no {init}.")
        )

    def follow(self, earlier: Solver, point: Point) -> Point:
        return self.measured(point)

    def ray(self) -> tuple[float, float]:
        raise NotImplementedError("only the hard margin asks, and it is refused")
