"""Conditional likelihood with a Gaussian prior:  ½‖w‖² + (C/n) Σᵢ costᵢ (log Zᵢ - w·Ψ(xᵢ, yᵢ))."""

import logging
import math
import threading
import time
from collections.abc import Callable

import numpy as np

from svmstruct_py.core.callbacks import NOTHING, Callback, State
from svmstruct_py.core.certificate import (
    ROUNDING,
    SPARE_GAP,
    Certificate,
    Iteration,
    Stopping,
)
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import LikelihoodTask
from svmstruct_py.cython_ext.api.likelihood import Support, tables_of
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.lbfgs import MEMORY, Lbfgs
from svmstruct_py.learners.solver import pieces_of

log = logging.getLogger(__name__)

MAX_ITERATIONS = 1000
# Up to this many, all weights are trained unless the task says otherwise.
FEW_WEIGHTS = 500_000
# The variance of a part's presence, for guessing the curvature.
TYPICAL_VARIANCE = 0.05


class NegativeLogPosterior:
    """The objective and its gradient, over the weights in `support`."""

    def __init__(self, task: LikelihoodTask, c: float, pool: Pool) -> None:
        likelihood, self.pool = task.likelihood, pool
        self.prices = c * task.costs / len(task.costs)
        self.w, examples = np.zeros(likelihood.outputs.size_psi), np.flatnonzero(task.costs)
        kept, n_threads = self._kept(task), min(pool.threads, len(examples))
        require_memory(
            len(self.w) + int(np.count_nonzero(kept)) * (2 * MEMORY + 14 + n_threads),
            "the CRF's search directions",
            "Raise --min-count, or lower --threads.",
        )
        self.support = Support(likelihood.outputs, kept)
        forks = (likelihood.fork() for _ in range(n_threads - 1))
        self.likelihoods = [likelihood, *filter(None, forks)]
        self.pieces = pieces_of(examples, len(self.likelihoods))
        self.truth = self._true_sums(task, 1)
        # The guess itself would slow the directions in which common features cancel.
        self.curvatures = np.sqrt(1 + TYPICAL_VARIANCE * self._true_sums(task, 2))

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        """Each thread has its own pieces and its own sums, so a run can be repeated."""
        self.w[self.support.indices] = x
        n_shards, abandoned = len(self.likelihoods), threading.Event()

        def shard(number: int) -> tuple[float, Floats]:
            sums, total = x - self.truth if number == 0 else np.zeros(len(x)), 0.0
            for piece in self.pieces[number::n_shards]:
                if not abandoned.is_set():
                    total += self.likelihoods[number].add_expectations(
                        piece, self.prices, self.w, self.support, sums
                    )
            return total, sums

        try:
            results = list((self.pool.map if n_shards > 1 else map)(shard, range(n_shards)))
        finally:
            abandoned.set()
        gradient = results[0][1]
        for _, sums in results[1:]:
            gradient += sums
        value = dot(x, x) / 2 + sum(total for total, _ in results) - dot(x, self.truth)
        return value if math.isfinite(value) else math.inf, gradient

    def _kept(self, task: LikelihoodTask) -> Mask:
        """A feature is frequent if it occurs once for each weight that it could have."""
        if task.support == "all" or (task.support is None and len(self.w) <= FEW_WEIGHTS):
            return np.ones(len(self.w), bool)
        task.likelihood.add_truths((task.costs > 0).astype(np.float64), 0, self.w)
        kept: Mask = self.w != 0
        for base, height, width in tables_of(task.likelihood.outputs):
            if task.support != "seen" and height:
                counts = self.w[base : base + height * width].reshape(height, width).sum(axis=1)
                kept[base : base + height * width].reshape(height, width)[counts >= width] = True
        log.info("Weights: %s of %s (--support overrides)", f"{kept.sum():,}", f"{len(kept):,}")
        return kept

    def _true_sums(self, task: LikelihoodTask, exponent: int) -> Floats:
        self.w[self.support.indices] = 0
        task.likelihood.add_truths(self.prices, exponent, self.w)
        return self.w[self.support.indices]


def run(
    task: LikelihoodTask,
    c: float,
    stopping: Stopping,
    pool: Pool,
    progress: Callable[[Iteration], None],
    callback: Callback = NOTHING,
    initial: Floats | None = None,
) -> tuple[Floats, Certificate]:
    started, stopping = time.perf_counter(), stopping.with_default()
    objective = NegativeLogPosterior(task, c, pool)
    with callback.reading():
        search, iteration = _begin(objective, c, callback.earlier(), initial)

    def standing() -> tuple[float, float, bool]:
        primal, dual = search.value, min(max(search.bound, 0.0), search.value)
        return primal, dual, stopping.is_met(c, primal, dual, math.inf, iteration)

    limit, (primal, dual, converged) = stopping.max_iterations or MAX_ITERATIONS, standing()
    finished, moved = iteration > 0 and (converged or iteration >= limit), True
    while not finished:
        iteration, moved = iteration + 1, search.step()
        if search.value < (1 - SPARE_GAP) * dot(search.x, search.x) / 2 - ROUNDING:
            raise InputError(
                "the true outputs came out with probabilities above 1.",
                hint="Lower -c. For a plug-in, run svmstruct check on its log_partition.",
            )
        primal, dual, converged = standing()
        finished = converged or not moved or iteration >= limit or stopping.is_late()
        if callback.wants(finished):
            callback.keep({"c": c, "iteration": iteration, "search": search.state()})
        allowed, seconds = stopping.allowed_gap(c, primal), time.perf_counter() - started
        progress(Iteration(iteration, primal, dual, allowed, 0, seconds))
    if not moved and not converged:
        log.warning("rounding hides any further progress, so more iterations would not help.")
    objective.w[objective.support.indices] = search.x
    mean_loss = (primal - dot(search.x, search.x) / 2) / c
    kind = "exact" if task.exact else "estimate"
    return objective.w, Certificate(kind, primal, dual, converged, c, iteration, 0, mean_loss)


def _begin(
    objective: NegativeLogPosterior, c: float, earlier: State | None, initial: Floats | None
) -> tuple[Lbfgs, int]:
    """Return the search, and the iterations that it has behind it at this C."""
    size = len(objective.curvatures)
    if earlier is None:
        x = np.zeros(size) if initial is None else initial[objective.support.indices]
        return Lbfgs(objective, objective.curvatures, x), 0
    x, growth = stored.array(earlier["search"]["x"], np.float64, size), c / earlier["c"]
    search = Lbfgs(objective, objective.curvatures, x)
    search.restore(earlier["search"], growth)
    return search, stored.whole(earlier["iteration"]) * (growth == 1)
