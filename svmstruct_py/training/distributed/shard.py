"""A shard: some of the examples, fitted as the whole is, and what a solver keeps of them."""

import pickle
import sys
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core import statistics
from svmstruct_py.core.dataset import TrainingData
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.objective import Scale
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Purpose
from svmstruct_py.core.statistics import Gathered
from svmstruct_py.core.task import LikelihoodTask, Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.data_formats.io.shards import locating
from svmstruct_py.training import identity
from svmstruct_py.training.distributed.recipe import Learned, Recipe
from svmstruct_py.training.distributed.splitting import Data, Files


@dataclass(frozen=True)
class Order:
    """All that it takes to build a shard, or to build it again."""

    recipe: Recipe
    data: Data
    purpose: Purpose
    threads: int = 1


class Outline(NamedTuple):
    """What the driver needs to know of the task.

    Every shard must give the same `digest`, of the fitted problem's options, state and scale.
    """

    n_examples: int
    has_cost: bool
    size_psi: int
    scale: Scale
    summary: str | Message
    is_latent: bool
    digest: str


class Shard:
    """`solver` and `latest`, the last weights that it was given, outlast the loss of another."""

    task: Any  # a Task or a LikelihoodTask
    outline: Outline

    def __init__(self, number: int, order: Order) -> None:
        self.number, self.order, self.pool = number, order, Pool(order.threads)
        self.problem = order.recipe.create()
        self.solver: Any = None
        self.latest: tuple[Indices, Floats] | None = None
        self._n_merged, self._passes = 0, self._prepare()
        self.pending: bytes | Outline = next(self._passes)

    def advance(self, merged: Sequence[bytes]) -> None:
        """Fit on with those of the statistics merged so far that it has not had."""
        for statistic in merged[self._n_merged :]:
            self._n_merged, self.pending = self._n_merged + 1, self._passes.send(statistic)

    def merge(self, parts: list[Any]) -> bytes:
        """Each pickle is replaced as it is opened, to save memory."""
        for number, pickled in enumerate(parts):
            parts[number] = pickle.loads(pickled)
        return self._pickled(statistics.merge(parts))

    def learned(self) -> Learned:
        return Learned.of(self.problem)

    def weights(self) -> Packed | None:
        if self.latest is None:
            return None
        (places, values), order = self.latest, np.argsort(self.latest[0])
        return Packed.at(places[order], values[order], self.outline.size_psi)

    def impute(self, w: Floats) -> bool:
        """Take the latent outputs that w prefers. Say whether any has changed."""
        self.solver, following = None, self.task.impute and self.task.impute(w)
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
            fitting, merged = problem.fitting(order.purpose), None
            while True:
                try:
                    statistic = fitting.send(merged)
                except StopIteration:
                    break
                merged = pickle.loads((yield self._pickled(statistic(data))))
            self.task = problem.bind(data, order.purpose)
        assert isinstance(self.task, Task | LikelihoodTask)
        del source, examples, data, merged
        costs, scale, size = self.task.costs, self.task.scale, int(problem.size_psi)
        counts = len(costs), int(costs.any()), int(bool(getattr(self.task, "impute", None)))
        n_examples, n_costly, n_latent = pickle.loads((yield self._pickled(counts)))
        fitted = identity.of_problem(problem, scale), repr(scale)
        self.outline = Outline(
            n_examples,
            bool(n_costly),
            self.task.oracle.size_psi if isinstance(self.task, Task) else size,
            scale,
            problem.summary,
            bool(n_latent),
            identity.digest_of_data(fitted),
        )
        yield self.outline

    def _pickled(self, statistic: object) -> bytes:
        """A file that was loaded by its path may have another module's name on each worker."""
        import cloudpickle

        if registry.is_from_file(kind := type(self.problem.origin)):
            cloudpickle.register_pickle_by_value(sys.modules[kind.__module__])
        return bytes(cloudpickle.dumps(statistic, pickle.HIGHEST_PROTOCOL))
