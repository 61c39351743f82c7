"""A learner with its options, checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from svmstruct_py import registry
from svmstruct_py.core.callbacks import NOTHING, Callback
from svmstruct_py.core.certificate import Stopping
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import HookError, Message, UsageError, option
from svmstruct_py.core.learner import Learner, LearnerClass, Settings
from svmstruct_py.core.objective import Violation
from svmstruct_py.core.options import resolve
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Purpose
from svmstruct_py.core.task import CountTask, Task, Tasks, Work
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.training import fitting
from svmstruct_py.training.stages import train_stage
from svmstruct_py.training.workflow import Workflow

# What a learner takes if it has an objective, and if it iterates.
OPTIMISING = ("c", "epsilon", "gap")
ITERATING = ("max_iterations", "max_time", "checkpoint", "init")
# The other keywords of `learn()`, which a learner's option would be mistaken for.
RESERVED = {"train", "problem", "method", "threads", "seed", "progress"}
RESERVED |= {each.name for each in fields(Workflow)}


@dataclass(eq=False, repr=False)
class Plan:
    """How to solve. A `c` of None leaves the choice to the task.

    `initial` is a w to start near, and `c_by_name` overrides `c` for some of several tasks.
    """

    learner: LearnerClass
    settings: Settings
    c: float | None
    stopping: Stopping
    seed: int = 0
    callback: Callback = NOTHING
    initial: Floats | None = None
    c_by_name: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        method: registry.LearnerSpec,
        c: float | None,
        stopping: Stopping,
        seed: int = 0,
        **given: Any,
    ) -> "Plan":
        """`given` are the learner's own options."""
        learner = registry.find_learner(method)
        if seed < 0:
            raise UsageError(Message("{seed} must be 0 or more."))
        learner.check(settings := resolve(learner.options, given, learner.name), c)
        return cls(learner, settings, c, stopping, seed)

    @property
    def rule(self) -> Violation:
        return self.learner.rule(self.settings)

    def check(self, problem: BatchProblem) -> None:
        """Refuse a problem that the learner cannot train, and its options that would be idle."""
        name, kind = self.learner.name, registry.kind_of(self.learner)
        for each in problem.options:
            value = problem.settings[each.name]
            if each.methods and not {name, kind} & set(each.methods) and value != each.default:
                text = "{} has no effect under {method:{}}; it is for {}."
                owners = " and ".join(each.methods)
                raise UsageError(Message(text, option(each.name, value), name, owners))
        if reason := problem.lacks(self.learner.requires):
            raise self.refusal(reason)

    def refusal(self, reason: str | Message) -> UsageError:
        text = "{method:{}} cannot train this problem: {}."
        return UsageError(Message(text, self.learner.name, reason))

    @property
    def purpose(self) -> Purpose:
        learner = self.learner
        sparse = learner.keeps_sparse_weights(self.settings, self.c)
        return Purpose(learner.requires, self.rule, self.seed, learner.name, train_stage, sparse)

    def prepare(
        self,
        problem: BatchProblem,
        examples: Examples,
        pool: Pool,
        fitted: fitting.Fitted | None = None,
    ) -> Work:
        return fitting.prepare(problem, examples, self.purpose, pool, fitted)

    def learner_for(self, task: Work, c: float, pool: Pool) -> Learner[Any]:
        stopping, own = self.stopping, task if isinstance(task, Task) else None
        if self.learner.has_objective:
            stopping = stopping.with_default(own.hints.epsilon if own else None)
        if own and self.learner.plain_tasks_only and (own.matrix or own.hard or own.revise):
            raise self.refusal("it has a kernel, hard constraints, or examples to relabel or drop")
        return self.learner(task, c, self.settings, stopping, pool, self.seed)

    def default_c(self, work: Work) -> float:
        if isinstance(work, CountTask):
            return 1.0
        return work.scale.default_c(1 if isinstance(work, Tasks) else len(work.costs), self.rule)

    def choose_c(self, work: Work) -> float:
        return self.default_c(work) if self.c is None else float(self.c)


def take_options(
    learner: LearnerClass,
    problem: registry.ProblemClass | None,
    settings: dict[str, Any],
    general: Mapping[str, Any],
) -> dict[str, Any]:
    """Remove the learners' options from `settings`, and return those of this one.

    Another learner's option is refused, as is any of `general` that this one has no use for.
    """
    own = {each.name for each in learner.options}
    if taken_names := own & {*general, *RESERVED}:
        raise HookError(f"the learner {learner.name} must rename its option {min(taken_names)}.")
    declared = [o.name for each in (*registry.builtin_learners(), learner) for o in each.options]
    given = {name: settings.pop(name) for name in declared if name in settings}
    given = {name: value for name, value in given.items() if value is not None}
    taken = OPTIMISING * learner.has_objective + ITERATING * learner.iterates
    idle = [name for name, value in general.items() if value and name not in taken]
    for name, value in given.items():
        problems = [problem] if problem else registry.builtin_problems()
        owner = next((p for p in problems if any(o.name == name for o in p.options)), None)
        if owner and name in own:
            text = "both {method:{}} and the problem {} have an option {}."
            raise UsageError(Message(text, learner.name, owner.name, option(name)))
        if owner:
            settings[name] = value
        elif name not in own:
            idle.append(name)
    if idle:
        text = "{method:{}} {}, so it takes no {}."
        raise UsageError(Message(text, learner.name, learner.summary, option(idle[0])))
    return {name: value for name, value in given.items() if name in own}
