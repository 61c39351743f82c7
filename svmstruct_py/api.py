"""From data and options to a model."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

from svmstruct_py import registry
from svmstruct_py.core.certificate import Certificate, Iteration, Stopping
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.model import Model
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.data_formats.errors import blaming_file, counted
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.learners.choice import SOLVERS
from svmstruct_py.training.job import Job
from svmstruct_py.training.methods import METHODS
from svmstruct_py.training.solving import Plan, Progress, Solution, reporting_overflow
from svmstruct_py.training.workflow import CV, Workflow, opened

log = logging.getLogger(__name__)

Data = str | os.PathLike[str] | Source | Iterable[tuple[Any, Any]]
METHOD_NAMES, SOLVER_NAMES = tuple(METHODS), tuple(SOLVERS)
RESCALINGS = ("margin", "slack")


def learn(
    train: Data,
    problem: registry.ProblemSpec | None = None,
    *,
    c: float | str | None = None,
    epsilon: float | None = None,
    gap: float | None = None,
    method: str = "svm",
    solver: str | None = None,
    rescaling: str = "margin",
    squared_slacks: bool = False,
    smoothing: float | None = None,
    max_iterations: int | None = None,
    threads: int | None = None,
    seed: int = 0,
    progress: Callable[[Iteration], None] | None = None,
    **settings: Any,
) -> Model:
    """Train on a file, or on (x, y) pairs in memory.

    The keywords are the options of `svmstruct learn`; `epsilon` is `-e`. `settings` are the
    problem's own, and those of a `Workflow`: folds, validation, measure, c_values, max_time,
    checkpoint, checkpoint_every, init, scheduler and workers. `progress` is called after each
    iteration.
    """
    started = time.perf_counter()
    problem = None if problem is None else registry.find_problem(problem)
    workflow = Workflow.taken_from(settings, problem)
    _require("--method", method, METHOD_NAMES)
    if solver is not None:
        _require("--solver", solver, SOLVER_NAMES)
    _require("--rescaling", rescaling, RESCALINGS)
    if c not in (None, CV) and (isinstance(c, str) or not c or not c > 0):
        raise UsageError(f"-c must be above 0, or cv, not {c}.")
    if seed < 0:
        raise UsageError("--seed must be 0 or more.")
    if squared_slacks and (solver == "1-slack" or c == math.inf):
        raise UsageError("--squared-slacks needs --solver n-slack and a finite -c.")
    if smoothing is not None and not 0 < smoothing < math.inf:
        raise UsageError("--smoothing must be a number above 0.")
    given = {
        "-c": c or workflow.validation is not None,
        "-e": epsilon,
        "--gap": gap,
        "--solver": solver,
        "--max-iterations": max_iterations,
        "--max-time": workflow.max_time,
        "--checkpoint": workflow.checkpoint,
        "--init": workflow.init,
        "--rescaling": rescaling != "margin",
        "--squared-slacks": squared_slacks,
        "--smoothing": smoothing,
    }
    for flag, value in given.items():
        if value and flag not in METHODS[method].flags:
            raise UsageError(f"--method {method} {METHODS[method].because}, so it takes no {flag}.")
    workflow = workflow.for_c(c)
    rule = Violation(rescaling == "slack", bool(squared_slacks))
    stopping = Stopping(epsilon, gap, max_iterations, deadline=workflow.deadline(started))
    plan = Plan(None if isinstance(c, str) else c, rule, solver, stopping, seed, smoothing)
    train = opened(train)
    with Pool(threads) as pool, ExitStack() as stack:
        if workflow.has_cluster:
            from svmstruct_py.training.distributed.learning import cluster_job

            job: Job = stack.enter_context(
                cluster_job(train, problem, settings, method, workflow, threads)
            )
        else:
            job = Job(
                registry.choose_problem(train, problem, settings, pool), method, workflow, pool
            )
        _require_method(job.problem, method)
        if problem is None:
            job.problem.is_inferred = True
        return _run(job, train, plan, progress)[0]


def fit(
    problem: BatchProblem,
    train: Data,
    plan: Plan,
    pool: Pool,
    progress: Progress | None = None,
    method: str = "svm",
    workflow: Workflow | None = None,
) -> tuple[Model, Solution]:
    return _run(Job(problem, method, workflow or Workflow(), pool), train, plan, progress)


def _run(job: Job, train: Data, plan: Plan, progress: Progress | None) -> tuple[Model, Solution]:
    problem, method, engine, trace = job.problem, job.method, job.problem, []

    def record(iteration: Iteration) -> None:
        trace.append(iteration)
        if progress:
            progress(iteration)

    with blaming_file(train.name if isinstance(train, Source) else None), reporting_overflow():
        solution = job.run(opened(train), plan, record)
    if solution.certificate.kind != "none":
        warn_if_unfinished(solution.certificate, plan.stopping)
    if not solution.w.any():
        log.warning("no weights did better than 0, so the model has learned nothing.")
    training: dict[str, Any] = {"method": method}
    if solution.solver:
        training |= {
            "solver": solution.solver,
            "rescaling": RESCALINGS[plan.rule.rescale_slack],
            "squared_slacks": plan.rule.squared,
        }
    if method == "generative":
        training["smoothing"], w = plan.smoothing, solution.w
    else:
        training["seed"], w = int(plan.seed), engine.compact(solution.w)
    if job.table:
        training["tuning"] = job.table
    model = Model(problem, w, solution.certificate, training, tuple(trace), solution.parts)
    return replace(model, resumed_from_iteration=job.resumed_from, traffic=job.traffic), solution


def report(model: Model, seconds: float) -> dict[str, Any]:
    """Return what `learn --report` writes."""
    parts = {name: _fields(part) for name, part in model.certificates.items()}
    return {
        "problem": model.problem.name,
        **model.training,
        **_fields(model.certificate),
        **({"labels": parts} if parts else {}),
        "seconds": seconds,
        "resumed_from_iteration": model.resumed_from_iteration,
        **{"workers": 1, "rounds": 0, "bytes": 0, **model.traffic},
        "trace": [asdict(iteration) for iteration in model.trace],
    }


def _fields(certificate: Certificate) -> dict[str, Any]:
    fields = certificate.reported()
    return {"certificate": fields.pop("kind"), **fields}


def _require(flag: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise UsageError(f"{flag} must be one of {', '.join(choices)}, not {value!r}.")


def _require_method(problem: BatchProblem, method: str) -> None:
    for option in problem.options:
        value = problem.settings[option.name]
        if option.methods and method not in option.methods and value != option.default:
            raise UsageError(
                f"{option.flag} {value} has no effect under --method {method}; "
                f"it is for {' and '.join(option.methods)}."
            )


def warn_if_unfinished(certificate: Certificate, stopping: Stopping | None = None) -> None:
    if certificate.converged:
        return
    remedy = "Lower -c, give --scale standard, or give `svmstruct learn` a higher --max-iterations."
    if (
        stopping
        and stopping.deadline < math.inf
        and certificate.iterations != stopping.max_iterations
    ):
        remedy = "Allow a longer --max-time. With --checkpoint, another run goes on from here."
    log.warning(
        "stopped after %s, before the gap was reached: the optimum lies between %.6g and %.6g. %s",
        counted(certificate.iterations, "iteration"),
        certificate.dual,
        certificate.primal,
        remedy,
    )
