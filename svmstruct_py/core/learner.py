"""What a learner declares, and what the training loop asks of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.certificate import Certificate, Stopping
from svmstruct_py.core.errors import HookError, Message, UsageError
from svmstruct_py.core.objective import Objective, Violation, dot
from svmstruct_py.core.options import Option
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability
from svmstruct_py.core.sparse_vector import Weights, dense
from svmstruct_py.core.task import CountTask, Fit, LikelihoodTask, Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.sweep import Sweep

Settings = Mapping[str, Any]
T = TypeVar("T", Task, LikelihoodTask, CountTask)


class Bounds(NamedTuple):
    """The objective at the learner's weights, and a lower bound on its optimum, such as 0.

    `primal` is None while no weights meet a hard margin. With no objective, both are None.
    """

    primal: float | None = None
    dual: float | None = None
    constraints: int = 0
    mistakes: int | None = None


@dataclass(frozen=True)
class Solution:
    """`chosen` has the options that the learner decided, and `parts` a certificate by label."""

    w: Weights
    certificate: Certificate
    chosen: Settings = field(default_factory=dict)
    parts: Mapping[str, Certificate] = field(default_factory=dict)
    fit: Fit | None = None
    warning: str = ""  # shown once, for the last round


class Learner(ABC, Generic[T]):
    """Finds w for one task at one C, starting from 0.

    The loop may first call `restore`, `start_near` or `follow`. It then calls `step` until the
    `bounds` are close enough or a limit is reached, and last `solution`. It counts `iteration`.
    """

    #: The value of `method`; by default, the class's name.
    name: ClassVar[str]
    #: Each becomes a flag of `learn`, a keyword of `learn()` and an entry of `settings`.
    options: ClassVar[Sequence[Option]] = ()
    #: Decides which problems it can train, and the type of `task`.
    requires: ClassVar[Capability] = Capability.ORACLE
    #: Completes the refusal of another learner's option: "crf ..., so it takes no solver."
    summary: ClassVar[str] = "has its own options"
    #: It takes a C and a gap.
    has_objective: ClassVar[bool] = True
    #: It takes steps, and so limits, a checkpoint and weights to start near.
    iterates: ClassVar[bool] = True
    #: Its scores are log-probabilities, up to a constant for each input.
    probabilistic: ClassVar[bool] = False
    #: Its result depends on the seed, which a checkpoint must therefore share.
    stochastic: ClassVar[bool] = True
    #: It is given no task with a kernel matrix, hard constraints or revisions.
    plain_tasks_only: ClassVar[bool] = True

    default_max_iterations = 1000
    has_stalled = False  # further steps would gain nothing
    seconds_to_finish = 0.0  # what a time limit must leave for the end of the run

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.name = cls.__dict__.get("name") or cls.__name__

    def __init__(
        self, task: T, c: float, settings: Settings, stopping: Stopping, pool: Pool, seed: int
    ) -> None:
        self.task: T = task
        self.c, self.settings, self.stopping = c, settings, stopping
        self.pool, self.seed = pool, seed
        self.finite_c = c  # stands in for the hard margin's
        self.iteration, self.converged = 0, False
        self.set_up()

    @classmethod
    def check(cls, settings: Settings, c: float | None) -> None:
        """Refuse what the options' declarations cannot, before any data is read."""
        if c == math.inf:
            raise UsageError(Message("{method:{}} needs a finite {c}.", cls.name))

    @classmethod
    def keeps_sparse_weights(cls, settings: Settings, c: float | None) -> bool:
        """Say whether it needs room for only the weights in use, where the oracle allows."""
        return False

    @classmethod
    def rule(cls, settings: Settings) -> Violation:
        """Return what the oracle is to maximise."""
        return Violation()

    def set_up(self) -> None:
        """Make what the steps need."""

    def start_near(self, w: Floats) -> None:
        raise UsageError(Message("{method:{}} starts at 0, so it takes no {init}.", self.name))

    def follow(self, earlier: "Learner[T]", solution: Solution) -> Certificate:
        """Start where a learner ended whose task had other latent outputs, and `assess` that."""
        if type(self).start_near is not Learner.start_near:
            self.start_near(dense(solution.w))
        return self.assess(solution)

    def assess(self, solution: Solution) -> Certificate:
        """Return the primal of another round's solution on this task, with no lower bound."""
        task, weights = self.task, dense(solution.w)
        assert isinstance(task, Task)
        objective = Objective(self.c, self.rule(self.settings), task.shares(len(task.costs)))
        w, (slacks, bounds) = task.image(weights), np.zeros((2, task.oracle.n_examples))
        Sweep(task.oracle).run(np.flatnonzero(objective.shares), w, slacks, bounds)
        return unbounded(solution.certificate, objective, dot(w, weights), slacks)

    def step(self) -> None:
        """Make one iteration, which is about one pass over the examples."""
        raise self._lacks("step")

    def bounds(self) -> Bounds:
        return Bounds()

    def judge(self, last: bool) -> None:
        """Set `converged`, after a step or a restored one. If `last`, the run ends in any case."""
        primal, dual, *_ = self.bounds()
        if primal is not None and dual is not None:
            self.converged = self.stopping.is_met(self.c, primal, dual, math.inf, self.iteration)

    def state(self) -> State:
        """Return what `restore` needs, in copies.

        The keys "c", "iteration", "solver" and "converged_under" mean something to checkpoints.
        """
        raise self._lacks("state")

    def restore(self, state: State, growth: float) -> None:
        """Go on from a state whose C was `growth` times smaller. Unless that is 1, it is a hint."""
        raise self._lacks("restore")

    @abstractmethod
    def solution(self) -> Solution: ...

    def certificate(self, mean_slack: float = 0.0) -> Certificate:
        """Return the certificate of the present bounds."""
        primal, dual, constraints, _ = self.bounds()
        kind = self.task.certificate_kind if self.has_objective else "none"
        counts = self.iteration, constraints
        return Certificate(
            kind, primal or 0.0, dual or 0.0, bool(self.converged), self.c, *counts, mean_slack
        )

    def _lacks(self, method: str) -> HookError:
        return HookError(f"the learner {self.name} lacks the method {method}.")


LearnerClass = type[Learner[Any]]


def unbounded(
    certificate: Certificate, objective: Objective, squared_norm: float, slacks: Floats
) -> Certificate:
    """Return the certificate of weights that have only been measured."""
    primal, mean_slack = objective.primal(squared_norm, slacks), objective.mean_slack(slacks)
    return replace(certificate, primal=primal, dual=0.0, converged=False, mean_slack=mean_slack)
