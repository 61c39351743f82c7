"""Running a solver until its certificate is good enough."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from svmstruct_py.certificate import Certificate, Iteration, Stopping
from svmstruct_py.learners.hard_margin import HardMargin
from svmstruct_py.learners.solver import Point, Solver
from svmstruct_py.objective import dot


def run(
    solver: Solver, stopping: Stopping, progress: Callable[[Iteration], None]
) -> tuple[Point, Certificate]:
    objective, started = solver.objective, time.perf_counter()
    hard_margin = HardMargin(solver, stopping) if objective.hard else None
    gap, converged, last, iteration = 0.0, False, False, 0
    point: Point | None = None
    while not converged and not last:
        iteration += 1
        point = solver.iterate(gap)
        dual = solver.dual()
        last = iteration >= (stopping.max_iterations or solver.default_max_iterations)
        if hard_margin:
            point, converged = hard_margin.judge(point, dual, iteration, last)
        primal = None if point is None else objective.primal(point.squared_norm, point.slacks)
        if point is not None and primal is not None:
            if not hard_margin:
                gap = primal - dual
                converged = stopping.is_met(objective.c, primal, dual, point.violation, iteration)
            if converged or last:
                point = replace(point, squared_norm=dot(point.w, point.weights))
                primal = objective.primal(point.squared_norm, point.slacks)
                dual = solver.dual(recompute=True)
                # Running sums decided to stop; the certificate rests on the vectors themselves.
                if not hard_margin:
                    converged = stopping.is_met(
                        objective.c, primal, dual, point.violation, iteration
                    )
        if not math.isfinite(dual + (primal or 0)):
            raise OverflowError
        seconds = time.perf_counter() - started
        allowed = stopping.allowed_gap(objective.c, primal or 0.0)
        progress(Iteration(iteration, primal, dual, allowed, solver.n_constraints(), seconds))

    assert point is not None
    assert primal is not None
    return point, Certificate(
        solver.task.certificate_kind,
        primal,
        dual,
        bool(converged),
        objective.c,
        iteration,
        solver.n_constraints(),
        objective.mean_slack(point.slacks),
    )
