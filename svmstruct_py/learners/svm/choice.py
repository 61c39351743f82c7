"""Which solver a task gets."""

from svmstruct_py.core.errors import Message, UsageError
from svmstruct_py.core.objective import Objective
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import LabelMargins, Task
from svmstruct_py.learners.svm.coordinate import LinearCoordinate
from svmstruct_py.learners.svm.factored import Factored
from svmstruct_py.learners.svm.handover import Handover
from svmstruct_py.learners.svm.kernel_coordinate import KernelCoordinate
from svmstruct_py.learners.svm.kernel_n_slack import KernelNSlack
from svmstruct_py.learners.svm.label_coordinate import LabelCoordinate
from svmstruct_py.learners.svm.n_slack import NSlack
from svmstruct_py.learners.svm.one_slack import OneSlack
from svmstruct_py.learners.svm.solver import Solver

# By name: the linear solver, and the one for a kernel.
SOLVERS: dict[str, tuple[type[Solver], type[Solver]]] = {
    "n-slack": (NSlack, KernelNSlack),
    "1-slack": (OneSlack, OneSlack),
    "coordinate": (LinearCoordinate, KernelCoordinate),
    "factored": (Factored, Factored),
}


def create_solver(
    name: str | None, task: Task, objective: Objective, pool: Pool, seed: int
) -> Solver:
    if isinstance(task.structure, LabelMargins) and name in (None, "coordinate"):
        return LabelCoordinate(task, objective, pool, seed)
    if name == "coordinate" and task.margins is None:
        raise UsageError(
            Message(
                "{solver:coordinate} needs one constraint an example, as in binary with "
                "{loss:hinge}, margin rescaling and linear slacks."
            )
        )
    is_combined = task.margins and task.matrix and task.margins.rows.n_rows != task.matrix.n_rows
    if name == "n-slack" and is_combined:
        raise UsageError(
            Message("with a kernel, this problem needs {solver:coordinate} or 1-slack.")
        )
    chosen = name or _fastest(task, objective)
    solver = SOLVERS[chosen][task.matrix is not None](task, objective, pool, seed)
    return solver if name or chosen == "1-slack" else Handover(solver)


def _fastest(task: Task, objective: Objective) -> str:
    if task.margins is not None:
        return "coordinate"
    return "1-slack" if task.hints.large_cuts and not objective.rule.squared else "n-slack"
