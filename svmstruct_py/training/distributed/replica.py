"""Jobs that each need all the examples: a fold, a label's model, or a run that has no shards."""

import math
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from svmstruct_py.core.callbacks import NOTHING, State, WarmStart
from svmstruct_py.core.certificate import Iteration
from svmstruct_py.core.learner import Solution
from svmstruct_py.core.objective import Scale
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Tasks
from svmstruct_py.data_formats.io.shards import locating
from svmstruct_py.training.distributed.recipe import Learned, Recipe
from svmstruct_py.training.distributed.splitting import Data
from svmstruct_py.training.job import Job
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve, solve_part
from svmstruct_py.training.workflow import Workflow

if TYPE_CHECKING:
    from svmstruct_py.training.tuning.trial import Cell


@dataclass(frozen=True)
class Setup:
    recipe: Recipe
    train: Data
    validation: Data | None
    folds: int | None
    plan: Plan


class Sketch(NamedTuple):
    """`names` are those of the labels, if they are trained apart."""

    learned: Learned
    scale: Scale
    n_examples: int
    names: Sequence[str]


class Outcome(NamedTuple):
    solution: Solution
    allowed_gap: float
    trace: list[Iteration]
    state: State | None


def outbound(plan: Plan) -> Plan:
    """Another machine has another clock, so the deadline becomes seconds, and has no checkpoint."""
    callback = WarmStart() if plan.callback.is_due(final=True) else NOTHING
    if isinstance(callback, WarmStart):
        callback.state = plan.callback.load()
    return replace(shifted(plan, -time.perf_counter()), callback=callback)


def shifted(plan: Plan, seconds: float) -> Plan:
    return replace(plan, stopping=replace(plan.stopping, deadline=plan.stopping.deadline + seconds))


class Replica:
    """Travels as its setup alone. A worker reads the examples for its first job, and keeps them."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._lock = setup, threading.Lock()
        self._job: Job | None = None
        self._trial: Any = None
        self._work: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Replica, (self.setup,)

    def sketch(self) -> Sketch:
        job, work = self._prepared()
        names, n_examples = (work.names, 1) if isinstance(work, Tasks) else ((), len(work.costs))
        return Sketch(Learned.of(job.problem), work.scale, n_examples, names)

    def n_folds(self) -> int:
        return int(self._dealt().n_folds)

    def fold(
        self,
        fold: int,
        c_values: Sequence[float],
        measure: str,
        settings: Mapping[str, Any],
        plan: Plan,
    ) -> list["Cell"]:
        trial = replace(self._dealt(), measure=measure, settings=settings)
        plan = shifted(plan, time.perf_counter())
        return list(trial.run(fold, c_values, plan, Pool(1), lambda _: None))

    def solve(self, part: int | None, plan: Plan, threads: int) -> Outcome:
        plan, trace = shifted(plan, time.perf_counter()), list[Iteration]()
        work, allowed_gap = self._prepared()[1], math.nan
        with Pool(threads) as pool:
            if part is None:
                found = solve(work, plan, pool, trace.append)
            else:
                found, allowed_gap = solve_part(work, part, plan, pool, lambda _: None)
        solution = Solution(found.w, found.certificate, found.chosen)
        return Outcome(solution, allowed_gap, trace, plan.callback.load())

    def _read(self) -> tuple[Job, Any, Any]:
        setup = self.setup
        workflow = Workflow(setup.folds, setup.validation and setup.validation.open())
        job = Job(setup.recipe.create(), workflow, Pool(1))
        with locating(source := setup.train.open()):
            return job, job.read(source), source

    def _dealt(self) -> Any:
        with self._lock:
            if self._trial is None:
                job, examples, _ = self._read()
                self._trial = job.trial(examples, self.setup.plan)
        return self._trial

    def _prepared(self) -> tuple[Job, Any]:
        with self._lock:
            if self._job is None:
                job, examples, source = self._read()
                with locating(source):
                    self._work = self.setup.plan.prepare(job.problem, examples, job.pool)
                self._job = job
        return self._job, self._work
