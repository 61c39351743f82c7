"""`learn` on a cluster: the steps of a `Job`, with the examples on the workers."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np

from svmstruct_py import registry
from svmstruct_py.core.calibration import CALIBRATION_FOLDS, Calibrated
from svmstruct_py.core.callbacks import NOTHING
from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import Message, UsageError, option
from svmstruct_py.core.learner import Solution
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.core.task import Tasks
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.problems.detection import infer_problem
from svmstruct_py.training import identity
from svmstruct_py.training.distributed.cluster import Cluster
from svmstruct_py.training.distributed.connection import connect
from svmstruct_py.training.distributed.member import stand_in
from svmstruct_py.training.distributed.recipe import Recipe
from svmstruct_py.training.distributed.replica import Outcome, Replica, Setup, outbound
from svmstruct_py.training.distributed.sharded import Sharded, member_for
from svmstruct_py.training.distributed.splitting import Data, Files, InMemory, own_files
from svmstruct_py.training.job import Job
from svmstruct_py.training.loop import Progress
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve_each
from svmstruct_py.training.tuning.trial import Cell, Trial
from svmstruct_py.training.workflow import Workflow

log = logging.getLogger(__name__)

# What a thread reports while it waits for a job, so that it can be abandoned.
WAITING = Iteration(0, None, None, 0.0, 0, 0.0)


@contextmanager
def cluster_job(
    train: Source | Examples,
    problem: registry.ProblemClass | None,
    settings: dict[str, Any],
    workflow: Workflow,
    threads: int | None,
) -> Iterator["ClusterJob"]:
    """Starting a cluster takes seconds, so it waits until the options and the paths are checked."""
    files = Files.of(train) if isinstance(train, Source) else None
    with ExitStack() as stack:
        join = cache(
            lambda: stack.enter_context(connect(workflow.scheduler, workflow.workers, threads))
        )
        if problem is None and files and isinstance(train, Source):
            name = infer_problem(
                train, settings, Pool(1), lambda: join().run(_infer, files, settings)
            )
            log.info("Problem: %s, inferred from %s", name, train.name)
            problem = registry.find_problem(name)
        instance = registry.choose_problem(train, problem, settings)
        yield ClusterJob(instance, workflow, join, stack)


def _infer(files: Files, settings: dict[str, Any]) -> str:
    return infer_problem(files.open(), settings, Pool(1))


class ClusterJob(Job):
    """Trains the final model in shards if it can, and else label by label or on one worker."""

    def __init__(
        self,
        problem: BatchProblem,
        workflow: Workflow,
        join: Callable[[], Cluster],
        stack: ExitStack,
    ) -> None:
        super().__init__(problem, workflow, Pool(1))
        self._join, self._stack = join, stack
        self._sharded: Sharded | None = None
        self._replica: Any = None

    @property
    def traffic(self) -> dict[str, int]:
        if self._sharded:
            return self._sharded.traffic
        counts = dict.fromkeys(("rounds", "bytes", "worker_bytes", "fitting_bytes"), 0)
        return {"workers": self._join().size} | counts

    def _prepare(self, train: Source | Examples, plan: Plan) -> tuple[Any, Trial | None]:
        if isinstance(self.problem, Calibrated) and self.problem.settings[CALIBRATION_FOLDS.name]:
            raise UsageError(Message("{calibration_folds} needs all the examples in one process."))
        obstacle, tunes = self._obstacle(plan), self.workflow.tunes
        if (
            obstacle
            and not tunes
            and not (self.problem.has_independent_tasks and plan.learner.iterates)
        ):
            raise UsageError(Message("this cannot be trained in shards, since {}.", obstacle))
        cluster, recipe = self._join(), Recipe.of(self.problem)
        data = own_files(cluster, recipe, train) if isinstance(train, Source) else self.read(train)
        if obstacle or tunes:
            self._replica = cluster.share(Replica(self._setup(recipe, data, plan)))
        if obstacle:
            work: Any = self._whole_work(obstacle)
        else:
            sharded = closing(Sharded(cluster, recipe, data, plan))
            self._sharded = self._stack.enter_context(sharded)
            work = self._sharded.prepare(self.problem)
        if not tunes:
            return work, None
        n_folds = cluster.run(Replica.n_folds, self._replica)
        folds = None if self.workflow.validation is not None else np.arange(n_folds)
        return work, Trials(self.problem, (), folds, None, None, "", cluster, self._replica)

    def _prepare_again(self, trial: Trial, train: Source | Examples, plan: Plan) -> Any:
        if self._sharded:
            self._sharded.close()
        settings = {**self.problem.settings, **trial.settings}
        self.problem = registry.create(type(self.problem), settings)
        return self._prepare(train, plan)[0]

    def _solve(self, work: Any, plan: Plan, progress: Progress) -> Solution:
        if isinstance(work, Tasks):
            with Pool(self._join().threads) as pool:
                c = plan.choose_c(work)
                return solve_each(work, c, plan, pool, progress, self._solve_part)
        if self._sharded:
            self._replica = None
            return self._sharded.solve(replace(plan, c=plan.choose_c(work)), progress)
        cluster = self._join()
        outcome = self._solve_there(None, plan, cluster.threads // cluster.size, lambda: None)
        for iteration in outcome.trace:
            progress(iteration)
        return outcome.solution

    def _identity(self, work: Any, plan: Plan, trial: Trial | None) -> dict[str, Any]:
        """The last digits of means and spreads depend on the number of shards."""
        found = super()._identity(work, plan, trial)
        if self.problem.is_builtin and self.problem.settings.get("scale") == "standard":
            state = self.problem.get_state().items()
            exact = {k: v for k, v in state if np.dtype(getattr(v, "dtype", type(v))).kind != "f"}
            found[identity.STATE] = identity.digest_of_data([int(self.problem.size_psi), exact])
        return found

    def _obstacle(self, plan: Plan) -> str | Message | None:
        if member_for(plan) is None:
            solver = plan.settings["solver"] if plan.learner is registry.find_learner("svm") else ""
            named = option("solver", solver) if solver else option("method", plan.learner.name)
            return Message("{} needs all the examples in one process", named)
        if plan.c == math.inf:
            return Message("{c:inf} is judged by each example's slack")
        return self.problem.coupling()

    def _setup(self, recipe: Recipe, data: Files | Examples, plan: Plan) -> Setup:
        held_out, own = self.workflow.validation, self.workflow
        if isinstance(held_out, Source):
            held_out = own_files(self._join(), recipe, held_out)
        validation = None if held_out is None else _portable(held_out)
        return Setup(recipe, _portable(data), validation, own.folds, outbound(plan))

    def _whole_work(self, obstacle: str | Message) -> Any:
        cluster = self._join()
        sketch = cluster.run(Replica.sketch, self._replica)
        sketch.learned.restore(self.problem)
        if sketch.names:
            return Tasks(sketch.names, _elsewhere, sketch.scale, threaded=False)
        log.info("Cluster: one worker trains the final model, since %s", obstacle)
        return stand_in(sketch.n_examples, sketch.learned.size_psi, sketch.scale)

    def _solve_part(
        self, tasks: Tasks, number: int, plan: Plan, pool: Pool, progress: Progress
    ) -> tuple[Solution, float]:
        outcome = self._solve_there(number, plan, 1, partial(progress, WAITING))
        return outcome.solution, outcome.allowed_gap

    def _solve_there(
        self, part: int | None, plan: Plan, threads: int, watch: Callable[[], None]
    ) -> Outcome:
        arguments = self._replica, part, outbound(plan), max(threads, 1)
        outcome: Outcome = self._join().run(Replica.solve, *arguments, watch=watch)
        if outcome.state is not None:
            plan.callback.save(outcome.state)
        return outcome


@dataclass(eq=False, repr=False)
class Trials(Trial):
    """A trial whose folds are jobs. `folds` has only their numbers."""

    cluster: Cluster
    replica: Any

    def at_once(self, pool: Pool) -> int:
        return self.cluster.threads

    def run(
        self, fold: int, c_values: Sequence[float], plan: Plan, pool: Pool, progress: Progress
    ) -> list[Cell]:
        plan = outbound(replace(plan, callback=NOTHING))
        arguments = fold, c_values, self.measure, self.settings, plan
        watch = partial(progress, WAITING)
        return list(self.cluster.run(Replica.fold, self.replica, *arguments, watch=watch))


def _portable(data: Files | Examples) -> Data:
    return data if isinstance(data, Files) else InMemory.of(data)


def _elsewhere(number: int) -> NoReturn:
    raise AssertionError("the examples are on the workers")
