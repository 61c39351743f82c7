"""Running a solver on a task, or on each of several."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from svmstruct_py.core.callbacks import NOTHING, Callback
from svmstruct_py.core.certificate import Certificate, Iteration, Stopping
from svmstruct_py.core.errors import InputError, NotSeparableError
from svmstruct_py.core.objective import Objective, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Fit, LikelihoodTask, Margins, Task, Tasks
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.learners import cutting_plane
from svmstruct_py.learners.choice import create_solver
from svmstruct_py.learners.solver import Point

log = logging.getLogger(__name__)

# Of the outer loop over latent outputs, unless --max-iterations bounds the run.
MAX_ROUNDS = 30

Progress = Callable[[Iteration], None]


@dataclass(frozen=True)
class Plan:
    """What the user asked for. None leaves the choice to the task.

    `initial` is a w to start near, and `c_by_name` overrides `c` for some of several tasks.
    """

    c: float | None
    rule: Violation
    solver: str | None
    stopping: Stopping
    seed: int
    smoothing: float | None = None
    callback: Callback = NOTHING
    initial: Floats | None = None
    c_by_name: Mapping[str, float] = field(default_factory=dict)

    def default_c(self, work: Task | Tasks | LikelihoodTask) -> float:
        return work.scale.default_c(1 if isinstance(work, Tasks) else len(work.costs), self.rule)

    def choose_c(self, work: Task | Tasks | LikelihoodTask) -> float:
        return self.default_c(work) if self.c is None else float(self.c)


@dataclass(frozen=True)
class Solution:
    """`members` is the α and the squared length of each constraint in the final working set."""

    w: Floats
    certificate: Certificate
    solver: str
    parts: dict[str, Certificate] = field(default_factory=dict)
    point: Point | None = None
    members: tuple[Floats, Floats] | None = None
    fit: Fit | None = None


class Abandoned(Exception):
    """Another task has failed, or the user has interrupted."""


@contextmanager
def reporting_overflow() -> Iterator[None]:
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            yield
    except OverflowError:
        hint = "Lower -c, or give --scale standard."
        raise InputError("the scores overflowed.", hint=hint) from None


def solve(
    work: Task | Tasks, plan: Plan, pool: Pool, progress: Progress = lambda _: None
) -> Solution:
    c = plan.choose_c(work)
    if isinstance(work, Tasks):
        return solve_each(work, c, plan, pool, progress)
    if work.impute:
        return _solve_latent(work, c, plan, pool, progress)
    solution = _solve_revising(work, c, plan, pool, progress)
    if solution.point and solution.point.squared_norm < 0:
        log.warning("the squared norm of w is negative: this kernel is far from an inner product.")
    return solution


def _solve_revising(task: Task, c: float, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    solution, n_rounds = _solve_one(task, c, plan, pool, progress), 1
    while task.revise and solution.fit and (following := task.revise(solution.fit)):
        if plan.stopping.is_late():
            return replace(solution, certificate=replace(solution.certificate, converged=False))
        task, n_rounds, own = following, n_rounds + 1, _after(plan, n_rounds, solution.w)
        solution = _solve_one(task, c, own, pool, progress)
        own.callback.close()
    return solution


def _after(plan: Plan, n_rounds: int, w: Floats) -> Plan:
    """Return the plan of the round that `w` has set. After another w, its state would be wrong."""
    import hashlib  # loads OpenSSL, which most runs do not need

    name = f"round {n_rounds + 1} " + hashlib.sha256(w.astype("<f8").data).hexdigest()[:16]
    return replace(plan, callback=plan.callback.part(name), initial=None)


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
        plan.callback.close()
        return solution

    best, n_rounds = solve_round(task, plan), 1
    converged = best.certificate.converged
    while converged and task.impute and (following := task.impute(best.w)):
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
    return plan.stopping.with_default(task.epsilon).allowed_gap(certificate.c, certificate.primal)


def _solve_one(task: Task, c: float, plan: Plan, pool: Pool, progress: Progress) -> Solution:
    n, stopping = len(task.costs), plan.stopping.with_default(task.epsilon)
    if task.solver:
        solver = task.solver(c)
    else:
        objective = Objective(c, plan.rule, task.shares(n))
        solver = create_solver(plan.solver, task, objective, pool, plan.seed)
    with reporting_overflow():
        point, certificate = cutting_plane.run(
            solver, stopping, progress, plan.callback, plan.initial
        )
    if task.complete:
        task.complete(point.weights, point.w)
    fit = _fit(task.margins, point, c) if task.margins else None
    return Solution(point.weights, certificate, solver.name, {}, point, solver.members(), fit)


def _fit(margins: Margins, point: Point, c: float) -> Fit:
    intercept = point.weights[-1] * (1 if margins.free else margins.bias)
    scores = margins.rows.scores(point.w[:-1], 1)[:, 0] + intercept
    bounded = np.zeros(len(scores), bool)
    if point.alphas is not None:
        bounded = (point.alphas > 0) & (point.alphas / c >= margins.weights * (1 - 1e-9))
    return Fit(margins, scores, point.alphas, bounded)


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
            callback=plan.callback.part(f"label {name}"),
            initial=None if plan.initial is None else tasks.column(plan.initial, number),
        )
        try:
            found = solve_part(tasks, number, own, inner, watch)
        except NotSeparableError as error:
            raise NotSeparableError(f"for the label {name}, {error}") from None
        own.callback.close()
        return found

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
    return Solution(w, total, done[-1].solver, dict(zip(tasks.names, certificates, strict=True)))
