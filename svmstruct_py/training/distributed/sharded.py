"""Training in shards, from the driver's side. After a loss it goes on from the last weights."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from svmstruct_py import registry
from svmstruct_py.core.callbacks import Callback
from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.learner import Solution
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.core.task import Task
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.training.distributed.cluster import Cluster
from svmstruct_py.training.distributed.consensus import ConsensusMember
from svmstruct_py.training.distributed.host import Report
from svmstruct_py.training.distributed.joint_cuts import CutMember
from svmstruct_py.training.distributed.leader import Brief
from svmstruct_py.training.distributed.likelihood import LikelihoodMember
from svmstruct_py.training.distributed.member import Member, stand_in
from svmstruct_py.training.distributed.recipe import Recipe
from svmstruct_py.training.distributed.shard import Order
from svmstruct_py.training.distributed.splitting import Files, split
from svmstruct_py.training.distributed.workers import Workers
from svmstruct_py.training.fitting import check_work
from svmstruct_py.training.loop import Progress
from svmstruct_py.training.plan import Plan

log = logging.getLogger(__name__)

# By the SVM's solver.
MEMBERS: dict[str | None, type[Member]] = {
    None: ConsensusMember,
    "n-slack": ConsensusMember,
    "1-slack": CutMember,
}


def member_for(plan: Plan) -> type[Member] | None:
    """Return None if the plan's learner cannot train in shards."""
    if plan.learner is registry.find_learner("svm"):
        return MEMBERS.get(plan.settings["solver"])
    return LikelihoodMember if plan.learner is registry.find_learner("crf") else None


class Sharded:
    def __init__(
        self, cluster: Cluster, recipe: Recipe, data: Files | Examples, plan: Plan
    ) -> None:
        parts = split(cluster, recipe, data, cluster.size)
        purpose = replace(plan.purpose, sparse=False)
        self.workers = Workers(cluster, [Order(recipe, part, purpose) for part in parts])
        log.info("Cluster: %s on %s", counted(len(parts), "shard"), counted(cluster.size, "worker"))

    @property
    def traffic(self) -> dict[str, int]:
        workers = self.workers
        return {
            "workers": len(workers),
            "rounds": sum(tally.n_rounds for tally in workers.tallies.values()),
            "bytes": workers.n_bytes,
            "worker_bytes": _most_bytes(workers.tallies),
            "fitting_bytes": _most_bytes(workers.fitting_tallies),
        }

    def prepare(self, problem: BatchProblem) -> Task:
        """Set the problem up from the shards' merged statistics. Return a task of sizes alone."""
        self.outline = outline = self.workers.prepare()
        self.workers.learned().restore(problem)
        task = stand_in(outline.n_examples, outline.size_psi, outline.scale, outline.has_cost)
        check_work(task, outline.summary)
        return task

    def solve(self, plan: Plan, progress: Progress) -> Solution:
        """The plan has its C."""
        member, attendant = member_for(plan), Attendant(plan.callback, progress)
        assert member is not None
        initial = None if plan.initial is None else Packed.of(plan.initial)
        limit = plan.stopping.max_iterations
        while not (found := self.workers.train(member, Brief.of(plan, initial), attendant)):
            # Latent outputs are imputed anew, from where a run starts.
            latest = self.workers.mend(rebuilds_all=self.outline.is_latent)
            if plan.callback.load() is None:
                initial, attendant.earlier = latest or initial, attendant.last
                left = limit and max(limit - attendant.earlier.iteration, 1)
                plan = replace(plan, stopping=replace(plan.stopping, max_iterations=left))
        iterations = attendant.earlier.iteration + found.certificate.iterations
        chosen = {"solver": "n-slack"} if member is ConsensusMember else found.chosen
        return Solution(found.w, replace(found.certificate, iterations=iterations), chosen)

    def close(self) -> None:
        self.workers.close()


def _most_bytes(tallies: Mapping[tuple[str, int], Report]) -> int:
    n_bytes = Counter[str]()
    for (worker, _), tally in tallies.items():
        n_bytes[worker] += tally.n_bytes
    return max(n_bytes.values())


class Attendant:
    """Does what the leader asks of the driver. Iterations count on from `earlier` attempts."""

    def __init__(self, callback: Callback, progress: Progress) -> None:
        self._callback, self._progress = callback, progress
        self.earlier = self.last = Iteration(0, None, None, 0.0, 0, 0.0)

    def progress(self, step: Iteration) -> None:
        iteration = self.earlier.iteration + step.iteration
        self.last = replace(step, iteration=iteration, seconds=self.earlier.seconds + step.seconds)
        self._progress(self.last)

    def callback(self, names: tuple[str, ...], method: str, *arguments: Any) -> Any:
        callback = self._callback
        for name in names:
            callback = callback.child(name)
        return getattr(callback, method)(*arguments)

    def blame(self, error: Exception) -> None:
        with self._callback.reading():
            raise error
