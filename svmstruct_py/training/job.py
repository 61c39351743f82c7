"""The steps of one `learn`: read, set up, resume, choose C, solve, and make the model.

What only some runs need is imported by its step, to keep the others' start short.
"""

import logging
import math
import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from svmstruct_py import registry
from svmstruct_py.core.calibration import CALIBRATION_FOLDS, Calibrated
from svmstruct_py.core.certificate import Certificate, Iteration, Stopping
from svmstruct_py.core.dataset import Consumable, Examples
from svmstruct_py.core.errors import InputError, Message, UsageError, option
from svmstruct_py.core.learner import Solution
from svmstruct_py.core.model import PROBABILISTIC, Model
from svmstruct_py.core.options import Option, without_paths
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import BatchProblem, Capability
from svmstruct_py.core.sparse_vector import values_of
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.errors import blaming_file, counted
from svmstruct_py.data_formats.io.shards import locating
from svmstruct_py.data_formats.io.source import Source
from svmstruct_py.plugins.hooks import is_pair
from svmstruct_py.training.loop import Progress, reporting_overflow
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve
from svmstruct_py.training.workflow import EVERY_SECONDS, FOLDS, Workflow

if TYPE_CHECKING:
    from svmstruct_py.training.calibrating import Folds
    from svmstruct_py.training.checkpoint import Checkpoint
    from svmstruct_py.training.tuning.trial import Trial

log = logging.getLogger(__name__)

# A given C gets a warning if it is so many times below the default, or above it.
FAR_BELOW, FAR_ABOVE = 30, 100


class Job:
    """A run on one machine. `table` has the scores by C, once that is chosen.

    With `judges_c`, a given C is held against the default. With `calibrates`, an SVM gets
    probabilities, where its problem offers that.
    """

    def __init__(self, problem: BatchProblem, workflow: Workflow, pool: Pool) -> None:
        self.problem, self.workflow, self.pool = problem, workflow, pool
        self.table: dict[str, Any] | None = None
        self.resumed_from, self.judges_c = 0, False
        self.calibrates = False
        self._folds: Folds | None = None

    @property
    def traffic(self) -> dict[str, int]:
        return {}

    def run(
        self, train: Source | Examples, plan: Plan, progress: Progress | None = None
    ) -> tuple[Model, Solution]:
        plan.check(self.problem)
        trace: list[Iteration] = []

        def record(iteration: Iteration) -> None:
            trace.append(iteration)
            if progress:
                progress(iteration)

        with blaming_file(train.name if isinstance(train, Source) else None), reporting_overflow():
            solution = self._train(train, plan, record)
        if self.workflow.warn_unfinished and solution.certificate.kind != "none":
            warn_if_unfinished(solution.certificate, plan.stopping)
        if not values_of(solution.w).any():
            log.warning("no weights did better than 0, so the model has learned nothing.")
        return self._model(plan, solution, tuple(trace)), solution

    def _model(self, plan: Plan, solution: Solution, trace: tuple[Iteration, ...]) -> Model:
        learner, w = plan.learner, self.problem.accepted(solution.w)
        training: dict[str, Any] = {"method": learner.name}
        training |= without_paths(learner.options, {**plan.settings, **solution.chosen})
        if learner.requires is not Capability.COUNTS:
            training["seed"], w = int(plan.seed), self.problem.compact(w)
        if learner.probabilistic != (learner.name in PROBABILISTIC):
            training["probabilistic"] = learner.probabilistic
        if self.table:
            training["tuning"] = self.table
        if self._folds:
            assert isinstance(self.problem, Calibrated)
            tuned = replace(plan, c_by_name=(self.table or {}).get("c_by_label", {}))
            training |= self._folds.calibrate(
                self.problem, w, tuned, solution.certificate, self.pool
            )
        run = trace, solution.parts, self.resumed_from, self.traffic
        return Model(self.problem, w, solution.certificate, training, *run)

    def _train(self, train: Source | Examples, plan: Plan, progress: Progress) -> Solution:
        earlier, checkpoint = self._earlier_model(), self._checkpoint()
        digests = self._digests(train) if checkpoint else {}
        if checkpoint and not checkpoint.follows_data:
            plan = replace(plan, c=plan.c or (None if self.workflow.tunes else checkpoint.c))
            self.problem.number_as_released()
        is_open = plan.c is None and (checkpoint is None or checkpoint.follows_data)
        chosen = self.problem.allow_automatic(registry.kind_of(plan.learner)) if is_open else []
        work, trial = self._prepare(train, plan)
        if checkpoint:
            callback = checkpoint.claim(digests | self._identity(work, plan, trial))
            plan, self.resumed_from = replace(plan, callback=callback), checkpoint.resumed_from
        if earlier and plan.callback.load() is None:
            plan = replace(plan, initial=self._weights_of(earlier))
        if trial:
            is_current = checkpoint is None or checkpoint.follows_data
            work, plan = self._tuned(trial, train, work, plan, is_current)
        del earlier, trial
        if is_open:
            self._announce(chosen, work, plan)
        elif self.judges_c and not self.workflow.tunes and plan.c and plan.learner.has_objective:
            _warn_if_far(plan.c, plan.default_c(work), len(getattr(work, "costs", ())))
        if self._folds and plan.stopping.deadline < math.inf:
            plan = replace(plan, stopping=plan.stopping.with_share(self._folds.time_left))
        solution = self._solve(work, plan, progress)
        if checkpoint:
            checkpoint.write()
        return solution

    def _prepare(self, train: Source | Examples, plan: Plan) -> tuple[Any, "Trial | None"]:
        train = self.problem.joined(train) if isinstance(train, Source) else train
        with locating(train):
            examples = self.read(train)
            trial = self.trial(examples, plan) if self.workflow.tunes else None
            return plan.prepare(self.problem, examples, self.pool, partial(self._deal, plan)), trial

    def _deal(self, plan: Plan, examples: Examples) -> None:
        """Set aside what calibration needs. Whole folds add little to a choice of C."""
        is_wanted = self.calibrates and plan.learner is registry.find_learner("svm")
        if is_wanted and isinstance(self.problem, Calibrated):
            from svmstruct_py.training.calibrating import Folds

            n_folds, own = self.problem.settings[CALIBRATION_FOLDS.name], self.workflow
            if n_folds is None and own.tunes and own.validation is None:
                n_folds = own.folds or FOLDS
            if n_folds != 0:
                self._folds = Folds.of(self.problem, examples, n_folds, plan.seed)

    def _announce(self, chosen: list[Option], work: Any, plan: Plan) -> None:
        """Print the options that repeat what the data decided."""
        settings = self.problem.settings
        values = {o.name: settings[o.name] for o in chosen if settings[o.name] != o.default}
        if self.table and "gamma" in self.table:
            values["gamma"] = self.table["gamma"]
        if plan.learner.has_objective and not plan.c_by_name:
            values = {"c": plan.choose_c(work)} | values
        words = [option(k, v if isinstance(v, str) else f"{v:.10g}") for k, v in values.items()]
        if words:
            log.info(Message("Chosen from the data:" + " {}" * len(words), *words))

    def _solve(self, work: Any, plan: Plan, progress: Progress) -> Solution:
        return solve(work, plan, self.pool, progress)

    def read(self, train: Source | Examples) -> Examples:
        if isinstance(train, Source):
            train = self.problem.read(train, self.pool)
        examples = _checked(train.release() if isinstance(train, Consumable) else train)
        return self.problem.adapted(examples, training=True)

    def trial(self, examples: Examples, plan: Plan) -> "Trial":
        from svmstruct_py.training.tuning import folds, trial

        problem, held_out, dealt = trial.copy_of(self.problem), self.workflow.validation, None
        name = held_out.name if isinstance(held_out, Source) else None
        if isinstance(held_out, Source):
            with blaming_file(held_out.name):
                held_out = _checked(problem.read_validation(problem.joined(held_out), self.pool))
        elif held_out is not None:
            held_out = problem.adapted(_checked(held_out), training=False)
        else:
            dealt = folds.deal(problem, examples, self.workflow.folds, plan.seed)
        return trial.Trial(problem, examples, dealt, held_out, name, "")

    def _tuned(
        self, trial: "Trial", train: Source | Examples, work: Any, plan: Plan, tunes_gamma: bool
    ) -> tuple[Any, Plan]:
        from svmstruct_py.training.tuning import gamma, search

        start = gamma.open_gamma(self.problem) if tunes_gamma else None
        trial = replace(trial, measure=self._measure(), settings=start or {})
        table = search.choose(trial, self.workflow.c_values, plan.default_c(work), plan, self.pool)
        self.table, by_label = table, table.get("c_by_label", {})
        where = "on the validation data" if trial.folds is None else f"over {trial.n_folds} folds"
        chosen = "one for each label" if by_label else f"{table['chosen']:.10g}"
        log.info("C: %s, by %s %s", chosen, trial.measure, where)
        plan = replace(plan, c=table["chosen"], c_by_name=by_label)
        if start:
            self.problem.settings["gamma"] = table["gamma"]
        if start and table["gamma"] != start["gamma"]:
            trial = replace(trial, settings=start | {"gamma": table["gamma"]})
            plan = replace(plan, callback=plan.callback.child(f"gamma {table['gamma']:.10g}"))
            work = self._prepare_again(trial, train, plan)
        return work, plan

    def _prepare_again(self, trial: "Trial", train: Source | Examples, plan: Plan) -> Any:
        """Set the problem up with the trial's settings."""
        self.problem = trial.fresh_problem()
        return plan.prepare(self.problem, trial.examples, self.pool)

    def _measure(self) -> str:
        return self.workflow.measure or self.problem.measure

    def _earlier_model(self) -> Model | None:
        init = self.workflow.init
        if init is None or isinstance(init, Model):
            return init
        from svmstruct_py.storage.loading import load

        return load(init, type(self.problem.origin), **registry.files_for_loading(self.problem))

    def _weights_of(self, earlier: Model) -> Floats:
        from svmstruct_py.inspection.transfer import transfer

        try:
            w, n_matched = transfer(earlier.batch, earlier.w, self.problem)
        except UsageError as error:
            raise UsageError(Message("{init}: {}", *error.args)) from None
        n_weights = int((earlier.w != 0).sum())
        if n_weights and not n_matched:
            log.warning(Message("no weight of the {init} model fits these features and labels."))
        log.info(
            "Start: %s of the earlier model's %s", counted(n_matched, "weight"), f"{n_weights:,}"
        )
        return self.problem.in_training_units(w)

    def _checkpoint(self) -> "Checkpoint | None":
        if not self.workflow.checkpoint:
            return None
        from svmstruct_py.training.checkpoint import Checkpoint

        every = self.workflow.checkpoint_every
        return Checkpoint(
            os.fspath(self.workflow.checkpoint), EVERY_SECONDS if every is None else every
        )

    def _digests(self, train: Source | Examples) -> dict[str, Any]:
        from svmstruct_py.training.identity import digest_of_data

        named = {"other data": train, "other validation data": self.workflow.validation}
        digests = {name: digest_of_data(data) for name, data in named.items() if data is not None}
        for name, data in named.items():
            if isinstance(data, Source) and (paths := self.problem.companions(data)):
                beside = name.replace("other", "other files beside the")
                digests[beside] = " ".join(digest_of_data(Source(each)) for each in paths)
        return digests

    def _identity(self, work: Any, plan: Plan, trial: "Trial | None") -> dict[str, Any]:
        from svmstruct_py.training.identity import of_options, of_problem

        own = self.workflow
        c = "cv" if own.tunes else repr(float(plan.c or plan.default_c(work))).removesuffix(".0")
        flags = {
            "--folds": trial and trial.folds is not None and trial.n_folds,
            "--measure": trial and self._measure(),
            "--c-values": own.c_values,
            # It also deals the folds.
            "--seed": str(plan.seed) if own.tunes or plan.learner.stochastic else None,
        }
        given: dict[str, Any] = {"--method": plan.learner.name, "--rescaling": "margin"}
        given |= of_options(plan.learner.options, plan.settings)
        given |= {flag: value for flag, value in flags.items() if value}
        # A cluster numbers features in another order, and its states have no working sets.
        given["--workers or --scheduler"] = own.has_cluster or None
        return given | of_problem(self.problem, work.scale) | {"-c": c}


def warn_if_unfinished(certificate: Certificate, stopping: Stopping | None = None) -> None:
    if certificate.converged:
        return
    remedy = "Lower {c}, scale the features, or raise {max_iterations}."
    if (
        stopping
        and stopping.deadline < math.inf
        and certificate.iterations != stopping.max_iterations
    ):
        remedy = "Allow a longer {max_time}. With {checkpoint}, another run goes on from here."
    shown = f"the optimum lies between {certificate.dual:.6g} and {certificate.primal:.6g}"
    if certificate.kind.startswith("local"):
        shown = f"the objective is {certificate.primal:.6g}"
    iterations = counted(certificate.iterations, "iteration")
    text = "stopped after %s, before the gap was reached: %s. %s"
    log.warning(text, iterations, shown, Message(remedy))


def _warn_if_far(c: float, default: float, n_examples: int) -> None:
    """The commonest cause is a C from a program that sums the losses."""
    if c == math.inf or not default or default / FAR_BELOW < c < default * FAR_ABOVE:
        return
    ratio = max(c / default, default / c)
    text = (
        "{c:{:.10g}} is {:,.0f} times {} the default for this data, {:.10g}, so the model may {}."
    )
    words = ("below", default, "underfit") if c < default else ("above", default, "overfit")
    if c < default and n_examples > 1 and c * n_examples < FAR_ABOVE * default:
        text += (
            " C multiplies the mean loss here. To match a program that sums it, as CRF++ and"
            " LIBLINEAR do, multiply its C by the {:,} examples."
        )
    log.warning("%s", Message(text, c, float(f"{ratio:.2g}"), *words, n_examples))


def _checked(examples: Examples) -> Examples:
    if not examples:
        raise InputError("there are no examples.")
    if isinstance(examples, list) and not all(map(is_pair, examples)):
        raise InputError("examples in memory must be (x, y) pairs, as zip(inputs, outputs) gives.")
    return examples
