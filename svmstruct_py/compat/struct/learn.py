"""What the learners of SVM-multiclass, SVM-hmm, SVM-perf and SVM-rank share."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from svmstruct_py.compat.kernel_flags import with_kernel_flags
from svmstruct_py.compat.program import Call
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import UsageError
from svmstruct_py.core.model import Model
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.data_formats.errors import blaming_file
from svmstruct_py.data_formats.io.output import check_writable
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.data_formats.models.alphas import write_alphas
from svmstruct_py.data_formats.models.text_model import TextModel
from svmstruct_py.learners.svm.learner import Svm, SvmSolution
from svmstruct_py.plugins.problem import Problem
from svmstruct_py.problems.text_models.exporting import save_text_model
from svmstruct_py.problems.text_models.linear import EVERY_ID
from svmstruct_py.training.job import Job
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.workflow import Workflow

MOST_ITERATIONS = 100_000
SPARE_BYTES, MOST_SPARE = 10_000_000, 100

Fitting = Callable[[Any, Any, Plan, Pool], tuple[Model, SvmSolution]]


def begin(call: Call) -> tuple[Source, Plan]:
    """Check what can be checked before the data is read."""
    if not call["-c"]:
        raise UsageError("-c is required, and must be above 0.")
    if call["-e"] <= 0:
        raise UsageError("-e must be above 0.")
    if call["-p"] == 2 and call["-c"] == math.inf:
        raise UsageError("-p 2 needs a finite -c.")
    path = call.files[1]
    inputs = [call.files[0], *filter(None, [call.get("--f")])]
    check_writable(path, inputs)
    if call["-a"]:
        check_writable(call["-a"], [*inputs, path])
    own = {"rescaling": "slack" if call["-o"] == 1 else "margin", "squared_slacks": call["-p"] == 2}
    stopping = Stopping(call["-e"], None, MOST_ITERATIONS)
    return Source(call.files[0]), Plan.of(Svm, call["-c"], stopping, 0, **own)


def fit(
    problem: BatchProblem, examples: Examples, plan: Plan, pool: Pool
) -> tuple[Model, SvmSolution]:
    """Run the job that `learn` runs. The programs also report on the working set."""
    model, solution = Job(problem, Workflow(), pool).run(examples, plan)
    assert isinstance(solution, SvmSolution)
    return model, solution


def train(
    source: Source,
    problem: Problem[Any, Any],
    examples: Examples,
    plan: Plan,
    pool: Pool,
    how: Fitting = fit,
) -> tuple[Model, SvmSolution]:
    """A loose -e leaves a small file's predictions to chance, and a closer solution is cheap."""
    spare = SPARE_BYTES // (source._n_bytes + 1) if problem.settings["kernel"] == "linear" else 0
    plan = replace(plan, stopping=replace(plan.stopping, spare_iterations=min(spare, MOST_SPARE)))
    with blaming_file(source.name):
        return how(problem, examples, plan, pool)


def finish(call: Call, solution: SvmSolution, text: TextModel, **header: float) -> None:
    """Print the summary, and write the files. `header` overrides the model's own."""
    _say_summary(call, solution)
    if call["-a"]:
        write_alphas(call["-a"], solution.members[0])
    header = {**text.header, **header}
    text = text._replace(header=header | {"highest": min(header["highest"], EVERY_ID)})
    save_text_model(call.files[1], with_kernel_flags(text, call))
    call.say("Writing learned model...done")


def _say_summary(call: Call, solution: SvmSolution) -> None:
    certificate, point, (alphas, squared_lengths) = (
        solution.certificate,
        solution.point,
        solution.members,
    )
    gap, n_slacks = max(certificate.primal - certificate.dual, 0), len(point.slacks)
    # The slack that the working set alone needs follows from its own optimum, the dual.
    known_slack = max(certificate.dual - point.squared_norm / 2, 0) / certificate.c
    is_joint, is_linear = call["-w"] > 1, call["-p"] == 1
    has_global_slack = is_joint and not (call["-w"] == 9 and call["-t"] == 0)
    n_searches = certificate.iterations * n_slacks
    at_bound = "" if is_linear else "(including 0 at upper bound)"  # squared slacks have none
    lines = {
        f"Final epsilon on KKT-Conditions: {gap / certificate.c:.5f}": True,
        f"Upper bound on duality gap: {gap:.5f}": True,
        f"Dual objective value: dval={certificate.dual:.5f}": True,
        f"Primal objective value: pval={certificate.primal:.5f}": is_joint,
        f"Total number of constraints in final working set: {len(alphas)} (of {len(alphas)})": True,
        f"Number of iterations: {certificate.iterations}": True,
        f"Number of calls to 'find_most_violated_constraint': {n_searches}": True,
        f"Number of SV: {np.count_nonzero(alphas)} {at_bound}": True,
        f"Number of non-zero slack variables: {np.sum(point.slacks > call['-e'])} "
        f"(out of {n_slacks})": is_linear and not is_joint,
        f"Norm of weight vector: |w|={math.sqrt(max(point.squared_norm, 0)):.5f}": is_linear,
        "Norm of weight vector (including L2-loss): "
        f"|w|={math.sqrt(2 * certificate.primal):.5f}": not is_linear,
        f"Norm. sum of slack variables (on working set): sum(xi_i)/n={known_slack:.5f}": (
            is_linear and not is_joint
        ),
        f"Value of slack variable (on working set): xi={known_slack:.5f}": is_joint,
        f"Value of slack variable (global): xi={certificate.mean_slack:.5f}": has_global_slack,
        "Norm of longest difference vector: ||Psi(x,y)-Psi(x,ybar)||="
        f"{math.sqrt(squared_lengths.max(initial=0)):.5f}": True,
        f"Runtime in cpu-seconds: {call.seconds():.2f}": True,
    }
    call.say(*(line for line, is_shown in lines.items() if is_shown))
