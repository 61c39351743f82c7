"""Running the loop on a task, on its rounds, or on each of several tasks."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from svmstruct_py.core.certificate import Certificate, Iteration
from svmstruct_py.core.errors import Message, NotSeparableError
from svmstruct_py.core.learner import Solution
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import SparseVector, dense
from svmstruct_py.core.task import Task, Tasks, Work
from svmstruct_py.training import loop
from svmstruct_py.training.loop import Progress
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.rounds import Rounds

log = logging.getLogger(__name__)


class Abandoned(Exception):
    """Another task has failed, or the user has interrupted."""


def solve(work: Work, plan: Plan, pool: Pool, progress: Progress = lambda _: None) -> Solution:
    c = plan.choose_c(work) if plan.learner.has_objective else 1.0
    if isinstance(work, Tasks):
        return solve_each(work, c, plan, pool, progress)
    if isinstance(work, Task) and work.parts and plan.learner.has_objective:
        whole = solve_each(work.parts, c, for_parts(plan, work.parts), pool, progress)
        return replace(whole, parts={})
    solution = _solve_one(work, c, plan, pool, progress)
    if solution.warning:
        log.warning(solution.warning)
    return solution


def for_parts(plan: Plan, parts: Tasks) -> Plan:
    """The parts' gaps add up, so they share an absolute one."""
    epsilon = plan.stopping.epsilon and plan.stopping.epsilon / len(parts.names)
    return replace(plan, stopping=replace(plan.stopping, epsilon=epsilon))


def _allowed_gap(task: Task, plan: Plan, certificate: Certificate) -> float:
    return plan.stopping.with_default(task.hints.epsilon).allowed_gap(
        certificate.c, certificate.primal
    )


def _solve_one(task: Work, c: float, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    with loop.reporting_overflow():
        if isinstance(task, Task) and plan.learner.has_objective and (task.impute or task.revise):
            solution = Rounds(c, plan, pool, progress).solve(task)
        else:
            learner = plan.learner_for(task, c, pool)
            solution = loop.run(learner, plan.callback, plan.initial, progress)
    if isinstance(task, Task) and plan.learner.plain_tasks_only and task.complete:
        task.complete(w := dense(solution.w), w)
        return replace(solution, w=w)
    return solution


def solve_part(
    tasks: Tasks, number: int, plan: Plan, pool: Pool, progress: Progress
) -> tuple[Solution, float]:
    """Return the solution of one of the tasks, at the plan's C, and the gap that it may have."""
    task = tasks.make(number)
    solution = _solve_one(task, plan.choose_c(task), plan, pool, progress)
    return solution, _allowed_gap(task, plan, solution.certificate)


def solve_each(
    tasks: Tasks,
    c: float,
    plan: Plan,
    pool: Pool,
    progress: Progress,
    solve_part: Callable[[Tasks, int, Plan, Pool, Progress], tuple[Solution, float]] = solve_part,
) -> Solution:
    """Give each thread a task of its own. Progress is the sum so far, after each task."""
    abandoned, started = threading.Event(), time.perf_counter()
    outer, inner = (Pool(1), pool) if tasks.threaded else (pool, Pool(1))

    def watch(_: Iteration) -> None:
        if abandoned.is_set():
            raise Abandoned

    def solve_one(number: int) -> tuple[Solution, float]:
        name = tasks.names[number]
        own = replace(
            plan,
            c=plan.c_by_name.get(name, c),
            stopping=plan.stopping.with_share(outer.threads / (len(tasks.names) - number)),
            callback=plan.callback.child(f"label {name}"),
            initial=None if plan.initial is None else tasks.column(plan.initial, number),
        )
        try:
            found, allowed_gap = solve_part(tasks, number, own, inner, watch)
        except NotSeparableError as error:
            raise NotSeparableError(Message("for the label {}, {}", name, *error.args)) from None
        own.callback.compact()
        return Solution(SparseVector.of(found.w), found.certificate, found.chosen), allowed_gap

    done: list[Solution] = []
    step = Iteration(0, 0.0, 0.0, 0.0, 0, 0.0)
    try:
        for solution, allowed_gap in outer.map(
            solve_one, range(len(tasks.names)), len(tasks.names)
        ):
            done.append(solution)
            own = solution.certificate
            step = Iteration(
                step.iteration + own.iterations,
                (step.primal or 0.0) + own.primal,
                (step.dual or 0.0) + own.dual,
                step.allowed_gap + allowed_gap,
                step.constraints + own.constraints,
                time.perf_counter() - started,
                len(done) / len(tasks.names),
            )
            progress(step)
    finally:
        abandoned.set()
    certificates = [solution.certificate for solution in done]
    w = tasks.join([solution.w for solution in done])
    total = replace(Certificate.total(certificates), c=c)
    return Solution(w, total, done[-1].chosen, dict(zip(tasks.names, certificates, strict=True)))
