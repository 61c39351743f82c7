"""From data and options to a model."""

import logging
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from svmstruct_py import registry
from svmstruct_py.certificate import DEFAULT_GAP, Certificate, Iteration, Stopping
from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.data_formats.source import Source
from svmstruct_py.engine import Engine, Task
from svmstruct_py.errors import InputError, UsageError
from svmstruct_py.hook_engine import engine_for
from svmstruct_py.hooks import is_pair
from svmstruct_py.learners import cutting_plane
from svmstruct_py.learners.solver import Solver
from svmstruct_py.model import Model
from svmstruct_py.objective import Objective, Violation
from svmstruct_py.pool import Pool

log = logging.getLogger(__name__)

Data = str | os.PathLike[str] | Source | Iterable[tuple[Any, Any]]
RESCALINGS = ("margin", "slack")
SMALLEST_SQUARED_NORM = 1e-100


def learn(
    train: Data,
    problem: registry.ProblemSpec | None = None,
    *,
    c: float | None = None,
    epsilon: float | None = None,
    gap: float | None = None,
    method: str = "svm",
    solver: str | None = None,
    rescaling: str = "margin",
    squared_slacks: bool = False,
    max_iterations: int | None = None,
    threads: int | None = None,
    seed: int = 0,
    progress: Callable[[Iteration], None] | None = None,
    **settings: Any,
) -> Model:
    """Train on a file, or on (x, y) pairs in memory.

    The keywords are the options of `svmstruct learn`; `epsilon` is `-e`, and `settings`
    are the problem's own. `progress` is called after each iteration.
    """
    _require("--method", method, registry.METHODS)
    if solver is not None:
        _require("--solver", solver, registry.SOLVERS)
    _require("--rescaling", rescaling, RESCALINGS)
    if c is not None and not c > 0:
        raise UsageError(f"-c must be above 0, not {c}.")
    if seed < 0:
        raise UsageError("--seed must be 0 or more.")
    if squared_slacks and (solver == "1-slack" or c == math.inf):
        raise UsageError("--squared-slacks needs --solver n-slack and a finite -c.")
    solver_class = registry.load_entry(
        registry.SOLVERS[solver] if solver else registry.DEFAULT_SOLVER
    )
    stopping = Stopping(epsilon, DEFAULT_GAP if gap is epsilon is None else gap, max_iterations)
    rule = Violation(rescaling == "slack", bool(squared_slacks))
    if isinstance(train, str | os.PathLike) and not isinstance(train, Source):
        train = Source(train)
    instance = registry.choose_problem(train, problem, settings)
    engine = engine_for(instance)
    trace: list[Iteration] = []

    def record(iteration: Iteration) -> None:
        trace.append(iteration)
        if progress:
            progress(iteration)

    with Pool(threads) as pool:
        task = _prepare(engine, train, rule, pool)
        objective = _objective(task, c, rule)
        w, certificate, solver = _solve(solver_class(task, objective, pool, seed), stopping, record)
    del task
    _warn_if_unfinished(certificate)
    training = {
        "method": method,
        "solver": solver,
        "rescaling": rescaling,
        "squared_slacks": rule.squared,
        "seed": int(seed),
    }
    return Model(instance, engine.compact(w), certificate, training, tuple(trace))


def report(model: Model, seconds: float) -> dict[str, Any]:
    """Return what `learn --report` writes."""
    fields = model.certificate.to_json()
    return {
        "problem": model.problem.name,
        **model.training,
        "certificate": fields.pop("kind"),
        **fields,
        "seconds": seconds,
        "resumed_from_iteration": 0,
        "workers": 1,
        "trace": [asdict(iteration) for iteration in model.trace],
    }


def _require(flag: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise UsageError(f"{flag} must be one of {', '.join(choices)}, not {value!r}.")


def _prepare(engine: Engine, train: Any, rule: Violation, pool: Pool) -> Task:
    from_file = isinstance(train, Source)
    examples = engine.read_training(train, pool) if from_file else list(train)
    try:
        if not examples:
            raise InputError("there are no examples.")
        if not from_file and not all(map(is_pair, examples)):
            raise InputError(
                "examples in memory must be (x, y) pairs, as zip(inputs, outputs) gives."
            )
        task = engine.prepare(examples, rule, pool)
        if not task.costs.any():
            raise InputError("every example has cost 0.")
        if 0 < task.scale.squared_norm < SMALLEST_SQUARED_NORM:
            raise InputError("the feature values are too small to compute with; scale them up.")
    except InputError as error:
        if from_file and error.path is None:
            error.path = train.name
        raise
    log.info("Data: %s", task.summary)
    return task


def _objective(task: Task, c: float | None, rule: Violation) -> Objective:
    n = len(task.costs)
    if c is None:
        c = task.scale.default_c(n, rule)
        log.info("C: %s, scaled to the data (-c overrides)", f"{c:.10g}")
    shares = np.concatenate([task.costs, np.ones(task.oracle.n_examples - n)]) / n
    return Objective(float(c), rule, shares)


def _solve(
    solver: Solver, stopping: Stopping, progress: Callable[[Iteration], None]
) -> tuple[Floats, Certificate, str]:
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return *cutting_plane.run(solver, stopping, progress), solver.name
    except OverflowError:
        hint = "Scale the features down, or lower -c."
        raise InputError("the scores overflowed.", hint=hint) from None


def _warn_if_unfinished(certificate: Certificate) -> None:
    if not certificate.converged:
        log.warning(
            "stopped after %s, before the gap was reached: the optimum lies between "
            "%.6g and %.6g. Raise --max-iterations, lower -c, or scale the features.",
            counted(certificate.iterations, "iteration"),
            certificate.dual,
            certificate.primal,
        )
