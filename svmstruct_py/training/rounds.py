"""The outer loop, over a task and those that its solutions lead to.

For latent outputs it is the concave-convex procedure (Yuille and Rangarajan 2003; Yu and Joachims
2009). With them fixed, the objective is convex and bounds the true one from above. Imputing makes
that bound tight at the last w. The next round then either lowers the objective, or shows by its
dual that w cannot be bettered under the latent outputs that w itself prefers, which ends the run.

Transduction and the dropping of errors revise the objective itself, and say when they are done.
"""

import logging
import time
from dataclasses import replace
from typing import Any

from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.errors import Message, NotSeparableError
from svmstruct_py.core.learner import Learner, Solution
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import Weights, dense
from svmstruct_py.core.task import Task
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.training import loop
from svmstruct_py.training.loop import Progress
from svmstruct_py.training.plan import Plan

log = logging.getLogger(__name__)

# Over latent outputs, unless --max-iterations bounds the run.
MAX_ROUNDS = 100


class Rounds:
    """Iterations and seconds count on through the rounds, and each has a state of its own."""

    learner: Learner[Any]  # of the last round

    def __init__(self, c: float, plan: Plan, pool: Pool, progress: Progress) -> None:
        self.c, self.plan, self.pool, self.progress = c, plan, pool, progress
        self.started, self.n_rounds, self.n_iterations = time.perf_counter(), 0, 0
        self.callback = plan.callback

    def solve(self, task: Task) -> Solution:
        initial, chooser = self.plan.initial, None
        if initial is not None and task.impute and (preferred := task.impute(task.image(initial))):
            task, chooser = preferred, initial
        try:
            solution, goes_on = self._run(self._learner(task), chooser), True
        except NotSeparableError as error:
            text = "with the latent outputs that training starts from, {}" if task.impute else "{}"
            raise NotSeparableError(Message(text, *error.args)) from None
        while goes_on and (following := _following(task, solution)):
            task = following
            solution, goes_on = (self._impute if task.impute else self._revise)(task, solution)
        if task.impute:
            log.info("Latent outputs: %s", counted(self.n_rounds, "round"))
        return _certified(solution, iterations=self.n_iterations)

    def _revise(self, task: Task, last: Solution) -> tuple[Solution, bool]:
        """Such a task brings its own start."""
        if self.plan.stopping.is_late():
            return _certified(last, converged=False), False
        return self._run(self._learner(task), last.w), True

    def _impute(self, task: Task, last: Solution) -> tuple[Solution, bool]:
        """Return the best solution after a round on `task`, and whether its w is a new one."""
        limit, learner = self.plan.stopping.max_iterations, self._learner(task)
        is_at_limit = self.n_iterations >= limit if limit else self.n_rounds == MAX_ROUNDS
        if is_at_limit or self.plan.stopping.is_late() or not last.certificate.converged:
            return replace(last, certificate=learner.assess(last)), False
        if self.plan.callback.child(self._name(last.w)).load() is None:
            start = learner.follow(self.learner, last)
        else:
            start = learner.assess(last)
        learner.stopping.to_beat = start.primal
        solution = self._run(learner, last.w)
        found, stopping = solution.certificate, learner.stopping
        is_shown = stopping.is_unbeaten(self.c, found.dual)
        if found.primal < start.primal and (stopping.gains(self.c, found.primal) or not is_shown):
            return solution, True
        shown = replace(found, primal=start.primal, mean_slack=start.mean_slack)
        return replace(last, certificate=shown), False

    def _learner(self, task: Task) -> Learner[Any]:
        limit = self.plan.stopping.max_iterations
        if limit and task.impute:
            limit = max(limit - self.n_iterations, 1)
        stopping = replace(self.plan.stopping, max_iterations=limit)
        return replace(self.plan, stopping=stopping).learner_for(task, self.c, self.pool)

    def _run(self, learner: Learner[Any], chooser: Weights | None) -> Solution:
        """`chooser` is the w that has led to the learner's task."""
        earlier, self.learner = self.callback, learner
        if chooser is not None:
            self.callback = self.plan.callback.child(self._name(chooser))
        initial = None if self.n_rounds else self.plan.initial
        solution = loop.run(learner, self.callback, initial, self._count_on)
        if self.n_rounds:
            earlier.compact()
        self.n_rounds += 1
        self.n_iterations += solution.certificate.iterations
        return solution

    def _name(self, chooser: Weights) -> str:
        """Name the next round's state, which would be wrong for the task of another w."""
        import hashlib  # loads OpenSSL, which most runs do not need

        digest = hashlib.sha256(dense(chooser).astype("<f8").data).hexdigest()[:16]
        return f"round {self.n_rounds + 1} {digest}"

    def _count_on(self, step: Iteration) -> None:
        iteration, seconds = self.n_iterations + step.iteration, time.perf_counter() - self.started
        self.progress(replace(step, iteration=iteration, seconds=seconds))


def _following(task: Task, solution: Solution) -> Task | None:
    if task.impute:
        return task.impute(task.image(dense(solution.w)))
    return task.revise(solution.fit) if task.revise and solution.fit else None


def _certified(solution: Solution, **changes: Any) -> Solution:
    return replace(solution, certificate=replace(solution.certificate, **changes))
