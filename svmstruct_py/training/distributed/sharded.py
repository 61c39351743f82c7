"""A task whose examples are on the workers, which `solving.solve` takes like any other."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NoReturn

import numpy as np

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.objective import Scale, Violation
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.core.task import Hints, Task
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.inference.plugin.callback_oracle import CallbackOracle
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.training.distributed.connection import Cluster
from svmstruct_py.training.distributed.consensus import Consensus, Totals, Traffic
from svmstruct_py.training.distributed.recipe import Recipe
from svmstruct_py.training.distributed.shard import Order
from svmstruct_py.training.distributed.splitting import Files, split
from svmstruct_py.training.distributed.workers import Workers
from svmstruct_py.training.fitting import check_work
from svmstruct_py.training.plan import Plan

log = logging.getLogger(__name__)


@contextmanager
def sharded_task(
    cluster: Cluster,
    problem: BatchProblem,
    data: Files | Examples,
    plan: Plan,
    traffic: Traffic,
) -> Iterator[Task]:
    """Also sets the problem up, from the shards' merged statistics."""
    recipe, is_plugin = Recipe.of(problem), not problem.is_compiled
    parts = split(cluster, recipe, data, cluster.size)
    with closing(
        Workers(cluster, [Order(recipe, part, plan.rule, plan.seed) for part in parts])
    ) as workers:
        traffic.workers = len(workers)
        log.info(
            "Cluster: %s on %s", counted(len(workers), "shard"), counted(cluster.size, "worker")
        )
        outline = workers.prepare()
        workers.ask_first("learned").restore(problem)

        def impute(w: Floats) -> Task | None:
            return task if workers.impute(Packed.of(w)) else None

        def solver(c: float) -> Consensus:
            return Consensus(task, Totals(c, plan.rule, np.ones(2)), workers, traffic, is_plugin)

        task: Task = replace(
            stand_in(outline.n_examples, outline.size_psi, outline.scale, outline.has_cost),
            inference=outline.inference,
            hints=Hints(slow=outline.slow),
            impute=impute if outline.is_latent else None,
            solver=solver,
            hard=workers.ask_first("hard_constraints"),
        )
        check_work(task, outline.summary)
        yield task


def stand_in(n_examples: int, size_psi: int, scale: Scale, has_cost: bool = True) -> Task:
    """Return a task that has only sizes. Its oracle's two slacks are those of `Totals`."""

    def search(example: int, w: Floats) -> NoReturn:
        raise AssertionError("the examples are on the workers")

    oracle = CallbackOracle(search, 2, size_psi, Violation())
    return Task(oracle, np.broadcast_to(float(has_cost), n_examples), scale)
