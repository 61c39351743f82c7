"""A worker's part in training. The leader runs the learner, on a task that asks every member."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import numpy as np

from svmstruct_py.core.objective import Objective, Scale, Violation
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import LikelihoodTask, Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.plugin.callback_oracle import CallbackOracle
from svmstruct_py.training.distributed.shard import Shard
from svmstruct_py.training.distributed.team import Team

S = TypeVar("S")


class Member(ABC):
    """`shards` are this worker's, of `n_shards`. The leader's start with the first of all."""

    def __init__(self, team: Team, shards: Sequence[Shard], n_shards: int, c: float) -> None:
        self.team, self.shards, self.n_shards, self.c = team, shards, n_shards, c
        self.outline, self.size = shards[0].outline, shards[0].outline.size_psi

    @abstractmethod
    def task(self) -> Task | LikelihoodTask:
        """Return what the leader's learner takes for the whole training set."""

    def ask(self, method: str, *arguments: Any) -> Any:
        """Have every member call a method, and return the leader's result."""
        self.team.n_rounds += 1
        self.team.spread((method, arguments))
        return getattr(self, method)(*arguments)

    def follow(self) -> NoReturn:
        while True:
            method, arguments = self.team.spread()
            getattr(self, method)(*arguments)

    def keep(self, places: Indices, w: Floats) -> None:
        """After a loss, training goes on from the last of these."""
        for shard in self.shards if w.any() else ():
            shard.latest = places, w


class SvmMember(Member):
    @property
    def rule(self) -> Violation:
        return self.shards[0].order.purpose.rule

    def task(self) -> Task:
        """A subclass adds the solver."""

        def impute(w: Floats) -> Task | None:
            return self.task() if self.ask("impute", Packed.of(w)) else None

        own, outline = self.shards[0].task, self.outline
        return replace(
            stand_in(outline.n_examples, self.size, outline.scale),
            inference=own.inference,
            hints=own.hints,
            impute=impute if outline.is_latent else None,
            hard=own.hard and own.hard.without_slacks(),
        )

    def impute(self, w: Packed) -> int:
        dense = w.sparse(self.size).dense()
        return self.team.collect(sum(shard.impute(dense) for shard in self.shards))

    def solvers(self, kind: Callable[[Task, Objective, Pool, int], S]) -> list[S]:
        for shard in self.shards:
            if shard.solver is None:
                objective = Objective(self.c, self.rule, shard.task.shares(self.outline.n_examples))
                seed = shard.order.purpose.seed + shard.number
                shard.solver = kind(shard.task, objective, shard.pool, seed)
        return [shard.solver for shard in self.shards]


def stand_in(n_examples: int, size_psi: int, scale: Scale, has_cost: bool = True) -> Task:
    """Return a task that has only sizes. Its oracle's two slacks are for means of the real ones."""

    def search(example: int, w: Floats) -> NoReturn:
        raise AssertionError("the examples are on the workers")

    oracle = CallbackOracle(search, 2, size_psi, Violation())
    return Task(oracle, np.broadcast_to(float(has_cost), n_examples), scale)
