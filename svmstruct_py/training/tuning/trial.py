"""One fold's work: train on the rest along the path, and score what was held out."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmstruct_py.core.dataset import Examples, take
from svmstruct_py.core.errors import HookError, InputError, UsageError
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.core.task import Tasks
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import Message, blaming_file
from svmstruct_py.plugins.hooks import blaming
from svmstruct_py.training.loop import Progress
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.tuning.path import solve_path

# JSON for one fold and one C: "score", "converged", and for labels that are trained apart,
# "labels" with each one's true, predicted and correct count.
Cell = dict[str, Any]


@dataclass(eq=False, repr=False)
class Trial:
    """`problem` is not set up yet. There are `folds`, or else `validation`.

    `settings` take the place of the problem's own.
    """

    problem: BatchProblem
    examples: Examples
    folds: Indices | None
    validation: Examples | None
    validation_file: str | None
    measure: str
    settings: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    @property
    def n_folds(self) -> int:
        return 1 if self.folds is None else int(self.folds.max()) + 1

    def fresh_problem(self) -> BatchProblem:
        problem = copy_of(self.problem)
        problem.settings.update(self.settings)
        return problem

    def at_once(self, pool: Pool) -> int:
        """Give each thread a fold of its own. A plug-in's Python would gain nothing by that."""
        return pool.threads if self.problem.is_compiled else 1

    def run(
        self, fold: int, c_values: Sequence[float], plan: Plan, pool: Pool, progress: Progress
    ) -> list[Cell]:
        try:
            return self._run(fold, c_values, plan, pool, progress)
        except InputError as error:
            if self.folds is None or error.line is not None:
                raise
            hint = Message("Try other {folds}, or {validation}.")
            raise InputError(
                Message("in fold {}, {}", fold + 1, error.message), hint=hint
            ) from None

    def _run(
        self, fold: int, c_values: Sequence[float], plan: Plan, pool: Pool, progress: Progress
    ) -> list[Cell]:
        train, held_out = self.examples, self.validation
        if self.folds is not None:
            held_out = take(train, np.flatnonzero(self.folds == fold))
            train = take(train, np.flatnonzero(self.folds != fold))
        assert held_out is not None
        problem, cells = self.fresh_problem(), list[Cell]()
        work = plan.prepare(problem, train, pool)
        for found, converged in solve_path(work, c_values, plan, pool, progress):
            w = problem.accepted(found)
            with blaming_file(self.validation_file):
                if self.folds is None and not cells:
                    _check_validation(problem, held_out, w)
                evaluation = problem.score(held_out, w, pool)
            cells.append({"score": self._value(evaluation.measures), "converged": converged})
            if isinstance(work, Tasks):
                own = evaluation.tables[0]
                counts = np.column_stack([own.gold, own.predicted, own.correct]).tolist()
                cells[-1]["labels"] = dict(zip(own.names, counts, strict=True))
        return cells

    def _value(self, measures: dict[str, float]) -> float:
        if self.measure not in measures:
            known = ", ".join(measures)
            raise UsageError(Message("{measure} must be one of {}, not {!r}.", known, self.measure))
        if not np.isfinite(measures[self.measure]):
            raise HookError(f"the measure {self.measure} is not a finite number.")
        return measures[self.measure]


def _check_validation(problem: BatchProblem, examples: Examples, w: Floats) -> None:
    try:
        problem.check_examples(examples, w)
    except InputError as error:
        message = Message("in the validation data, {}", error.message)
        raise InputError(message, hint=error.hint) from None


def copy_of(problem: BatchProblem) -> BatchProblem:
    """Each fold sets up a problem of its own."""
    with blaming(f"copying the problem {problem.name} for its folds"):
        return copy.deepcopy(problem)
