"""The benchmark's rows for choosing C, on OCR letters."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from experiments.bench_setup import Bench, Result, Side
from experiments.bench_vector_rows import OCR
from experiments.measure import Run, time_call
from svmstruct_py import Source
from svmstruct_py.core.certificate import Iteration, Stopping
from svmstruct_py.core.pool import Pool
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.tuning.path import solve_path
from svmstruct_py.training.tuning.search import first_values


def cross_validation(bench: Bench) -> Result:
    ours = replace(bench, repeats=1).learn_and_score(*OCR, "--problem sequence -c cv")
    chosen = json.loads((bench.scratch / "report.json").read_text())["c"]
    return Result(replace(ours, result=f"C = {chosen:g}; {ours.result}"), "", None)


def gamma_search(bench: Bench) -> Result:
    files, flags = ("svmguide1/svmguide1", "svmguide1/svmguide1.t"), "--kernel rbf -c cv"
    ours = replace(bench, repeats=1).learn_and_score(*files, flags, "accuracy")
    table = json.loads((bench.scratch / "report.json").read_text())["tuning"]
    chosen = f"C = {table['chosen']:g}, γ = {table['gamma']:g} of {len(table['by_gamma'])}"
    return Result(replace(ours, result=f"{chosen}; {ours.result}"), "", None)


def warm_path(bench: Bench) -> Result:
    """The values that -c cv starts with, on all the words. Both times are of the solving alone."""
    plan = Plan.of("svm", None, Stopping())
    with Pool() as pool:
        problem = SequenceProblem()
        examples = problem.read(Source(bench.file(OCR[0])), pool)
        task = plan.prepare(problem, examples, pool)
        values = first_values(plan.default_c(task))

        def side(warm: bool) -> Side:
            steps, ends = list[Iteration](), list[Iteration]()

            def solve() -> None:
                steps.clear()
                path = solve_path(task, values, plan, pool, steps.append, warm)
                ends[:] = [steps[-1] for _ in path]

            seconds = time_call(solve, bench.repeats)
            primal, dual = np.array([(end.primal, end.dual) for end in ends]).sum(axis=0)
            result = f"C from {values[0]:g} to {values[-1]:g}, {len(steps)} iterations"
            return Side(Run(seconds, 0, ""), f"{result}; primals {primal:.7g}, duals {dual:.7g}")

        return Result(side(True), "each C from cold", side(False))


ROWS: dict[str, Callable[[Bench], Result]] = {
    "ocr-cv": cross_validation,
    "warm-path": warm_path,
    "svmguide1-gamma": gamma_search,
}
