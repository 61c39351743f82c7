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
from svmstruct_py.core.sparse_vector import SparseVector, Weights, dense
from svmstruct_py.core.task import Task, Tasks, Work
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.training import loop
from svmstruct_py.training.loop import Progress
from svmstruct_py.training.plan import Plan

log = logging.getLogger(__name__)

# Of the outer loop over latent outputs, unless --max-iterations bounds the run.
MAX_ROUNDS = 30


class Abandoned(Exception):
    """Another task has failed, or the user has interrupted."""


def solve(work: Work, plan: Plan, pool: Pool, progress: Progress = lambda _: None) -> Solution:
    c = plan.choose_c(work) if plan.learner.has_objective else 1.0
    if isinstance(work, Tasks):
        return solve_each(work, c, plan, pool, progress)
    if not isinstance(work, Task) or not plan.learner.has_objective:
        return _solve_one(work, c, plan, pool, progress)
    if work.parts:
        whole = solve_each(work.parts, c, for_parts(plan, work.parts), pool, progress)
        return replace(whole, parts={})
    if work.impute:
        return _solve_latent(work, c, plan, pool, progress)
    solution = _solve_revising(work, c, plan, pool, progress)
    if solution.warning:
        log.warning(solution.warning)
    return solution


def for_parts(plan: Plan, parts: Tasks) -> Plan:
    """The parts' gaps add up, so they share an absolute one."""
    epsilon = plan.stopping.epsilon and plan.stopping.epsilon / len(parts.names)
    return replace(plan, stopping=replace(plan.stopping, epsilon=epsilon))


def _solve_revising(task: Task, c: float, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    solution, n_rounds = _solve_one(task, c, plan, pool, progress), 1
    while task.revise and solution.fit and (following := task.revise(solution.fit)):
        if plan.stopping.is_late():
            return replace(solution, certificate=replace(solution.certificate, converged=False))
        task, n_rounds, own = following, n_rounds + 1, _after(plan, n_rounds, solution.w)
        solution = _solve_one(task, c, own, pool, progress)
        own.callback.compact()
    return solution


def _after(plan: Plan, n_rounds: int, w: Weights) -> Plan:
    """Return the plan of the round that `w` has set. After another w, its state would be wrong."""
    import hashlib  # loads OpenSSL, which most runs do not need

    name = f"round {n_rounds + 1} " + hashlib.sha256(dense(w).astype("<f8").data).hexdigest()[:16]
    return replace(plan, callback=plan.callback.child(name), initial=None)


def _solve_latent(task: Task, c: float, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    """The concave-convex procedure (Yuille and Rangarajan 2003; Yu and Joachims 2009).

    With the latent outputs fixed, the objective is convex and bounds the true one from above.
    Imputing makes the bound tight at the last w, so each round's optimum is no higher. The
    rounds end when one gains no more than the allowed gap, and the best is kept. Iterations
    and seconds count on through them.
    """
    started, limit = time.perf_counter(), plan.stopping.max_iterations
    n_iterations = 0

    def count_on(step: Iteration) -> None:
        seconds = time.perf_counter() - started
        progress(replace(step, iteration=n_iterations + step.iteration, seconds=seconds))

    def solve_round(own: Task, plan: Plan) -> Solution:
        nonlocal n_iterations
        stopping = replace(plan.stopping, max_iterations=limit and limit - n_iterations)
        solution = _solve_one(own, c, replace(plan, stopping=stopping), pool, count_on)
        n_iterations += solution.certificate.iterations
        plan.callback.compact()
        return solution

    best, n_rounds = solve_round(task, plan), 1
    converged = best.certificate.converged
    while converged and task.impute and (following := task.impute(dense(best.w))):
        is_at_limit = n_iterations >= limit if limit else n_rounds == MAX_ROUNDS
        if is_at_limit or plan.stopping.is_late():
            converged = False
            break
        task, solution = following, solve_round(following, _after(plan, n_rounds, best.w))
        n_rounds += 1
        converged = solution.certificate.converged
        gain = best.certificate.primal - solution.certificate.primal
        if gain > 0:
            best = solution
        if gain <= _allowed_gap(task, plan, solution.certificate):
            break
    log.info("Latent outputs: %s", counted(n_rounds, "round"))
    certificate = replace(
        best.certificate, kind="local", converged=converged, iterations=n_iterations
    )
    return replace(best, certificate=certificate)


def _allowed_gap(task: Task, plan: Plan, certificate: Certificate) -> float:
    return plan.stopping.with_default(task.hints.epsilon).allowed_gap(
        certificate.c, certificate.primal
    )


def _solve_one(task: Work, c: float, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    stopping = plan.stopping
    plain = task if isinstance(task, Task) and plan.learner.plain_tasks_only else None
    if plan.learner.has_objective:
        stopping = stopping.with_default(task.hints.epsilon if isinstance(task, Task) else None)
    if plain and (plain.matrix or plain.hard or plain.revise):
        raise plan.refusal("it has a kernel, hard constraints, or examples to relabel or drop")
    learner = plan.learner(task, c, plan.settings, stopping, pool, plan.seed)
    with loop.reporting_overflow():
        solution = loop.run(learner, plan.callback, plan.initial, progress)
    if plain and plain.complete:
        plain.complete(w := dense(solution.w), w)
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
