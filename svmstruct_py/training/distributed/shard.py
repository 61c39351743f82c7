"""What a worker holds through a run: shards, each with its examples and working sets."""

import pickle
import sys
import weakref
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from svmstruct_py import registry
from svmstruct_py.core import statistics
from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.hard_constraints import HardConstraints
from svmstruct_py.core.objective import Objective, Scale, Violation
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Purpose
from svmstruct_py.core.statistics import Gathered
from svmstruct_py.core.task import Inference, Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io.shards import locating
from svmstruct_py.training.distributed.local_solver import LocalSolver, Slacks, Update
from svmstruct_py.training.distributed.recipe import Learned, Recipe
from svmstruct_py.training.distributed.replies import reply
from svmstruct_py.training.distributed.splitting import Data, Files
from svmstruct_py.training.stages import train_stage


@dataclass(frozen=True)
class Order:
    """All that it takes to build a shard, or to build it again.

    `merged` are the statistics merged so far, and `latent` the w that chose the latent outputs.
    """

    recipe: Recipe
    data: Data
    rule: Violation
    seed: int
    threads: int = 1
    merged: Sequence[bytes] = ()
    latent: Packed | None = None


class Outline(NamedTuple):
    """What the driver needs to know of the task. Every shard must give the same."""

    n_examples: int
    has_cost: bool
    size_psi: int
    scale: Scale
    summary: str | Message
    inference: Inference
    slow: bool
    is_latent: bool


class Shard:
    task: Task

    def __init__(self, number: int, order: Order) -> None:
        self.number, self.order, self.pool = number, order, Pool(order.threads)
        self.problem = order.recipe.create()
        self.solver: LocalSolver | None = None
        self.purpose = Purpose(rule=order.rule, seed=order.seed, train_stage=train_stage)
        self._n_merged, self._passes = 0, self._prepare()
        self.pending: bytes | Outline = next(self._passes)
        for merged in order.merged:
            self.advance(self._n_merged + 1, merged)

    def advance(self, n_merged: int, merged: bytes) -> bytes | Outline:
        """Fit on with a merged statistic. A shard that was just built again has had it already."""
        if n_merged > self._n_merged:
            self._n_merged, self.pending = n_merged, self._passes.send(merged)
        return self.pending

    def merge(self, parts: list[Any]) -> bytes:
        """Each pickle is replaced as it is opened, to save memory."""
        for number, pickled in enumerate(parts):
            parts[number] = pickle.loads(pickled)
        return self._pickled(statistics.merge(parts))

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
        self.solver, following = None, self.task.impute(w.sparse(self.task.oracle.size_psi).dense())
        self.task = following or self.task
        return following is not None

    def close(self) -> None:
        self._passes.close()
        self.pool.__exit__()
        vars(self).clear()

    def _prepare(self) -> Generator[bytes | Outline, bytes, None]:
        """Yield each statistic of this shard and take the merged one. Last, yield the outline."""
        order, problem = self.order, self.problem
        with locating(source := order.data.open()):
            examples: Any = source
            if isinstance(order.data, Files):
                examples = order.data.read(problem, examples, self.pool)
            sizes = pickle.loads((yield self._pickled(Gathered([len(examples)]))))
            if not all(sizes):
                hint = "Use fewer workers." * any(sizes)
                raise InputError("a shard has no examples that can be used.", hint=hint)
            data = TrainingData(problem.dataset(examples), self.pool, self.number)
            fitting, merged = problem.fitting(self.purpose), None
            while True:
                try:
                    statistic = fitting.send(merged)
                except StopIteration:
                    break
                merged = pickle.loads((yield self._pickled(statistic(data))))
            task = problem.bind(data, self.purpose)
        assert isinstance(task, Task)
        self.task = task
        del source, examples, data, merged
        counts = len(task.costs), int(task.costs.any())
        self.n_examples, n_costly = pickle.loads((yield self._pickled(counts)))
        if order.latent is not None:
            self.impute(order.latent)
        outline = Outline(
            self.n_examples,
            bool(n_costly),
            task.oracle.size_psi,
            task.scale,
            problem.summary,
            task.inference,
            task.hints.slow,
            task.impute is not None,
        )
        del task
        yield outline

    def _pickled(self, statistic: object) -> bytes:
        """A file that was loaded by its path may have another module's name on each worker."""
        import cloudpickle

        if registry.is_from_file(kind := type(self.problem.origin)):
            cloudpickle.register_pickle_by_value(sys.modules[kind.__module__])
        return bytes(cloudpickle.dumps(statistic, pickle.HIGHEST_PROTOCOL))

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
        return shard.pending


def _close(shards: dict[int, Shard]) -> None:
    while shards:
        shards.popitem()[1].close()
