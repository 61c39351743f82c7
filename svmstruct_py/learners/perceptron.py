"""The averaged perceptron (Collins 2002), and its dual form (Freund and Schapire 1999).

It calls the SVM's search, with weights so large that the loss can only break ties. A tie
with the truth is then a mistake, as it must be for training to leave w = 0.
"""

import logging
import math

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.errors import Message
from svmstruct_py.core.learner import Bounds, Learner, Solution
from svmstruct_py.core.problem import Capability
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.perceptron_sweep import PerceptronSweep
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.pieces import pieces_of

log = logging.getLogger(__name__)

# One step changes a score by at least about this many times a typical loss.
MAGNIFICATION = 2.0**30
ROWS_A_GROUP = 512
VECTORS = ("w", "weights", "lagged")
# A resumed run draws the orders of this many earlier passes again, to end as an unbroken one.
MOST_REPLAYED = 10_000


class Perceptron(Learner[Task]):
    name, requires, summary = "perceptron", Capability.INFERENCE, "has no objective"
    has_objective = plain_tasks_only = False
    default_max_iterations = 15

    def set_up(self) -> None:
        task, self.rng = self.task, np.random.default_rng(self.seed)
        # A power of two, so that dividing by it again is exact.
        # Long vectors do not lower it, since a few of them may hide many short ones.
        least = min(task.scale.squared_norm or 1, 1) * task.costs[task.costs > 0].min()
        self.rate = MAGNIFICATION * 2.0 ** round(math.log2(task.scale.loss) - math.log2(least))
        self.sweep = PerceptronSweep(task.oracle, self.rate * task.costs, task.matrix is not None)
        self.examples, self.mistakes = np.flatnonzero(task.costs), 0

    def start_near(self, w: Floats) -> None:
        self.sweep.w[:] = self.rate * w
        if w.any():
            self._impute()

    def step(self) -> None:
        before, order = self.sweep.n_mistakes, self.rng.permutation(self.examples)
        (_kernel_pass if self.task.matrix else _pass)(self.task, self.sweep, order)
        self.mistakes = self.sweep.n_mistakes - before
        self._impute()

    def bounds(self) -> Bounds:
        return Bounds(mistakes=self.mistakes)

    def judge(self, last: bool) -> None:
        self.converged = not self.mistakes

    def state(self) -> State:
        vectors = {name: getattr(self.sweep, name).copy() for name in VECTORS}
        return {"mistakes": self.mistakes, "visits": self.sweep.n_visits, **vectors}

    def restore(self, state: State, growth: float) -> None:
        for name in VECTORS:
            getattr(self.sweep, name)[:] = stored.array(state[name], np.float64, len(self.sweep.w))
        self.sweep.n_visits = stored.whole(state["visits"], 1, 2**62)
        self.mistakes = stored.whole(state["mistakes"])
        for _ in range(min(self.iteration, MOST_REPLAYED)):
            self.rng.permutation(self.examples)
        if self.sweep.w.any():
            self._impute()

    def solution(self) -> Solution:
        sweep, limit = self.sweep, self.stopping.max_iterations or self.default_max_iterations
        if self.mistakes and self.iteration < limit:
            text = "{max_time} ended the run after pass {} of {}."
            log.warning(Message(text, self.iteration, limit))
        weights = (sweep.weights - sweep.lagged / sweep.n_visits) / self.rate
        if self.task.complete and np.isfinite(weights).all():
            self.task.complete(weights, self.task.image(weights))
        return Solution(weights, self.certificate())

    def _impute(self) -> None:
        if self.task.impute and (following := self.task.impute(self.sweep.w)):
            self.task = following
            self.sweep.bind(following.oracle)


def _pass(task: Task, sweep: PerceptronSweep, examples: Indices) -> None:
    slacks, bounds = np.zeros((2, task.oracle.n_examples))
    for piece in pieces_of(examples, 1):
        sweep.run(piece, sweep.w, slacks, bounds)


def _kernel_pass(task: Task, sweep: PerceptronSweep, examples: Indices) -> None:
    """A group's steps reach its own scores at once, and all the others' when it is done."""
    assert task.matrix is not None
    starts = task.kernel.starts if task.kernel else None
    starts = np.arange(len(task.costs) + 1) if starts is None else starts
    scores, coefficients = task.table_of(sweep.w), task.table_of(sweep.weights)
    sizes = np.diff(starts)[examples]
    # An example larger than a group is alone in its own.
    numbers = np.cumsum(sizes) // ROWS_A_GROUP
    is_first = (np.diff(numbers) > 0) | (sizes[:-1] > ROWS_A_GROUP)
    for group in np.split(examples, np.flatnonzero(is_first) + 1):
        rows = np.concatenate([np.arange(starts[k], starts[k + 1]) for k in group.tolist()])
        sweep.focus(task.matrix.corner(rows if len(group) > 1 else rows[:0]))
        old_scores, old_coefficients = scores[rows], coefficients[rows]
        _pass(task, sweep, group)
        scores[rows] = old_scores
        scores += task.matrix.combine(coefficients[rows] - old_coefficients, rows)
