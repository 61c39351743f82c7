"""What a worker holds through a run: shards, each with its examples and working sets."""

import pickle
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, NamedTuple

from svmstruct_py.core import sharing
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.hard_constraints import HardConstraints
from svmstruct_py.core.objective import Objective, Scale, Violation
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.io.shards import locating
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.training.distributed.local_solver import LocalSolver, Slacks, Update
from svmstruct_py.training.distributed.recipe import Learned, Recipe
from svmstruct_py.training.distributed.replies import reply
from svmstruct_py.training.distributed.sparse import Packed
from svmstruct_py.training.distributed.splitting import Data


@dataclass(frozen=True)
class Order:
    """All that it takes to build a shard, or to build it again.

    `answers` are the surveys merged so far, and `latent` the w that chose the latent outputs.
    """

    recipe: Recipe
    data: Data
    rule: Violation
    seed: int
    threads: int = 1
    answers: Sequence[bytes] = ()
    latent: Packed | None = None


class Survey(NamedTuple):
    """`topic` tells whether the shards have all come to the same place."""

    topic: str
    pickled: bytes


class Outline(NamedTuple):
    """What the driver needs to know of the task. Every shard gives the same."""

    n_examples: int
    has_cost: bool
    size_psi: int
    scale: Scale
    summary: str
    exact: bool
    relaxed: bool
    slow: bool
    is_latent: bool


class Preparation:
    """Runs `prepare` on a thread of its own, which waits wherever it needs the other shards."""

    def __init__(self, number: int, answers: Sequence[bytes], work: Callable[[], Outline]) -> None:
        self.number, self.n_answered = number, len(answers)
        self._earlier = iter(answers)
        self._answers, self._events = SimpleQueue[bytes | None](), SimpleQueue[Survey | bytes]()
        self._merge: Callable[[Sequence[Any]], Any] = list

        def run() -> None:
            with sharing.among(self):
                self._events.put(reply(work))

        threading.Thread(target=run, daemon=True).start()
        self.event = self._events.get()

    def exchange(self, own: Any, merge: Callable[[Sequence[Any]], Any]) -> Any:
        if (answer := next(self._earlier, None)) is None:
            self._merge = merge
            self._events.put(Survey(merge.__qualname__, pickle.dumps(own, pickle.HIGHEST_PROTOCOL)))
            if (answer := self._answers.get()) is None:
                raise SystemExit
        return pickle.loads(answer)

    def merge(self, surveys: list[Any]) -> bytes:
        """Each pickle is replaced as it is opened, to save memory."""
        for number, pickled in enumerate(surveys):
            surveys[number] = pickle.loads(pickled)
        return pickle.dumps(self._merge(surveys), pickle.HIGHEST_PROTOCOL)

    def advance(self, n_answered: int, answer: bytes) -> Survey | bytes:
        """A shard that was just built again has had this answer already."""
        if n_answered > self.n_answered:
            self.n_answered = n_answered
            self._answers.put(answer)
            self.event = self._events.get()
        return self.event

    def abandon(self) -> None:
        self._answers.put(None)


class Shard:
    task: Task

    def __init__(self, number: int, order: Order) -> None:
        self.number, self.order, self.pool = number, order, Pool(order.threads)
        self.problem = order.recipe.create()
        self.solver: LocalSolver | None = None
        self.preparation = Preparation(number, order.answers, self._prepare)
        self.merge, self.advance = self.preparation.merge, self.preparation.advance

    def learned(self) -> Learned:
        return Learned.of(self.problem)

    def improve(self, c: float, w: Packed | Floats, step: float) -> Update | None:
        return self._solver(c).improve(w, step)

    def restate(self, c: float) -> Update:
        return self._solver(c).restate()

    def search(self, c: float, w: Packed, audited: bool) -> Slacks:
        return self._solver(c).search(w, audited)

    def hard_constraints(self) -> HardConstraints | None:
        return self.task.hard and self.task.hard.without_slacks()

    def impute(self, w: Packed) -> bool:
        """Take the latent outputs that w prefers. Say whether any has changed."""
        assert self.task.impute is not None
        self.solver, following = None, self.task.impute(w.dense(self.task.oracle.size_psi))
        self.task = following or self.task
        return following is not None

    def close(self) -> None:
        self.preparation.abandon()
        self.pool.__exit__()
        vars(self).clear()

    def _prepare(self) -> Outline:
        order, engine = self.order, self.problem
        with locating(source := order.data.open()):
            examples = (
                engine.read_training(source, self.pool) if isinstance(source, Source) else source
            )
            if not all(sharing.union([bool(examples)])):
                hint = "Use fewer workers." * bool(sharing.total(len(examples)))
                raise InputError("a shard has no examples that can be used.", hint=hint)
            task = engine.prepare(examples, order.rule, self.pool, order.seed)
        assert isinstance(task, Task)
        self.task = task
        self.n_examples = sharing.total(len(task.costs))
        if order.latent is not None:
            self.impute(order.latent)
        return Outline(
            self.n_examples,
            sharing.greatest(bool(task.costs.any())),
            task.oracle.size_psi,
            task.scale,
            task.summary,
            task.exact,
            task.relaxed,
            task.slow,
            task.impute is not None,
        )

    def _solver(self, c: float) -> LocalSolver:
        if self.solver is None:
            objective = Objective(c, self.order.rule, self.task.shares(self.n_examples))
            seed = self.order.seed + self.number
            self.solver = LocalSolver(self.task, objective, self.pool, seed)
        return self.solver


class Host:
    """A Dask actor. Dask drops it when the driver goes, however that happens."""

    def __init__(self) -> None:
        self._shards: dict[int, Shard] = {}
        self._release = weakref.finalize(self, _close, self._shards)

    def call(self, number: int, request: bytes) -> bytes:
        return reply(self._call, number, request)

    def _call(self, number: int, request: bytes) -> Any:
        method, arguments = pickle.loads(request)
        if method != "build":
            return getattr(self._shards[number], method)(*arguments)
        self._shards[number] = shard = Shard(number, *arguments)
        return shard.preparation.event


def _close(shards: dict[int, Shard]) -> None:
    while shards:
        shards.popitem()[1].close()
