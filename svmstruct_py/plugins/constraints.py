"""A plug-in's initial constraints, as part of a task."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from svmstruct_py.core.errors import HookError, UsageError
from svmstruct_py.core.hard_constraints import HardConstraints
from svmstruct_py.core.statistics import Distinct
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.api.oracle import sum_repeats
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.plugin.constrained_oracle import ConstrainedOracle
from svmstruct_py.data_formats.records import offsets_of
from svmstruct_py.plugins.hooks import Hooks, Sparse
from svmstruct_py.plugins.problem import Constraint

HOOK = "initial_constraints"
UNSHARED = (
    f"on a cluster, the hook {HOOK} must give the same constraints whatever "
    "the examples, and none with an example's slack."
)


class InitialConstraints:
    def __init__(self, hooks: Hooks, examples: Sequence[tuple[Any, Any]]) -> None:
        self.hooks, self.n_examples = hooks, len(examples)
        self.given: list[Constraint] = list(hooks.each(HOOK, examples))

    def shared(self) -> Distinct:
        """Return a statistic that has one value if all shards have the same constraints."""
        owners, _, vectors, bounds = self._by_slack
        if ((extra := owners - self.n_examples) < 0).any():
            raise UsageError(UNSHARED)
        return Distinct(
            [tuple(each.tobytes() for own in ((extra, bounds), *vectors) for each in own)]
        )

    def added_to(self, task: Task) -> Task:
        if not self.given:
            return task
        owners, ordered, vectors, bounds = self._by_slack
        if places := [k for k, each in enumerate(ordered) if each.is_hard]:
            own, size = [sum_repeats(*vectors[k]) for k in places], task.oracle.size_psi
            hard = HardConstraints(own, bounds[places], owners[places], size, task.box)
            task = replace(task, hard=hard)
        oracle = ConstrainedOracle(
            task.oracle,
            offsets_of(np.bincount(owners, minlength=self.n_examples)),
            offsets_of([len(indices) for indices, _ in vectors]),
            np.concatenate([indices for indices, _ in vectors]),
            np.concatenate([values for _, values in vectors]),
            bounds,
        )
        return replace(task, oracle=oracle)

    @cached_property
    def _by_slack(self) -> tuple[Indices, list[Constraint], list[Sparse], Floats]:
        """The slacks in order, with their constraints, vectors and bounds."""
        if not all(map(_is_valid, self.given)):
            raise HookError(
                f"the hook {HOOK} must give Constraint objects, each with a finite "
                "bound and a slack that is None or a whole number from 0. A hard one has no slack."
            )
        n = self.n_examples
        extra: dict[object, int] = {}
        owners = np.array(
            [
                slack
                if (slack := constraint.slack) is not None and slack < n
                else n + extra.setdefault(object() if slack is None else slack, len(extra))
                for constraint in self.given
            ]
        )
        ordered = [self.given[k] for k in np.argsort(owners, kind="stable")]
        vectors = [self.hooks.vector(HOOK, each.vector) for each in ordered]
        bounds = np.array([each.bound for each in ordered], np.float64)
        return np.sort(owners), ordered, vectors, bounds


def _is_valid(constraint: object) -> bool:
    if not isinstance(constraint, Constraint):
        return False
    slack, bound = constraint.slack, constraint.bound
    is_number = isinstance(slack, int | np.integer) and slack >= 0
    if slack is not None and (constraint.hard or not is_number):
        return False
    return isinstance(bound, int | float | np.number) and math.isfinite(bound)
