"""From data and options to a model."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from svmstruct_py import registry
from svmstruct_py.core.certificate import Certificate, Iteration, Stopping
from svmstruct_py.core.model import Model
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.training.job import Job
from svmstruct_py.training.plan import Plan, take_options
from svmstruct_py.training.workflow import Workflow, opened

Data = str | os.PathLike[str] | Source | Iterable[tuple[Any, Any]]


def learn(
    train: Data,
    problem: registry.ProblemSpec | None = None,
    *,
    c: float | str | None = None,
    epsilon: float | None = None,
    gap: float | None = None,
    method: registry.LearnerSpec = "svm",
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

    The keywords are the options of `svmstruct learn`; `epsilon` is `-e`. `method` may be a
    `Learner` class. `settings` are the problem's own, the learner's own, and those of a
    `Workflow`: folds, validation, measure, c_values, max_time, checkpoint, checkpoint_every,
    init, scheduler and workers. `progress` is called after each iteration.
    """
    started = time.perf_counter()
    problem = None if problem is None else registry.find_problem(problem)
    learner, workflow = registry.find_learner(method), Workflow.taken_from(settings, problem)
    general: dict[str, object] = {
        "c": c or workflow.validation is not None,
        "epsilon": epsilon,
        "gap": gap,
        "max_iterations": max_iterations,
        **{name: getattr(workflow, name) for name in ("max_time", "checkpoint", "init")},
    }
    settings |= {"solver": solver, "squared_slacks": bool(squared_slacks) or None}
    settings |= {"rescaling": None if rescaling == "margin" else rescaling, "smoothing": smoothing}
    own, workflow = take_options(learner, problem, settings, general), workflow.for_c(c)
    stopping = Stopping(epsilon, gap, max_iterations, deadline=workflow.deadline(started))
    plan = Plan.of(learner, None if isinstance(c, str) else c, stopping, seed, **own)
    train = opened(train)
    with Pool(threads) as pool, ExitStack() as stack:
        if workflow.has_cluster:
            from svmstruct_py.training.distributed.learning import cluster_job

            job: Job = stack.enter_context(cluster_job(train, problem, settings, workflow, threads))
        else:
            job = Job(registry.choose_problem(train, problem, settings, pool), workflow, pool)
        if problem is None:
            job.problem.is_inferred = True
        job.judges_c, job.calibrates = workflow.warn_unfinished, True
        return job.run(train, plan, progress)[0]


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
        **{"workers": 1, "rounds": 0, "bytes": 0, "worker_bytes": 0, "fitting_bytes": 0},
        **model.traffic,
        "trace": [asdict(iteration) for iteration in model.trace],
    }


def _fields(certificate: Certificate) -> dict[str, Any]:
    fields = certificate.reported()
    return {"certificate": fields.pop("kind"), **fields}
