"""Conditional likelihood with a Gaussian prior:  ½‖w‖² + (C/n) Σᵢ costᵢ (log Zᵢ - w·Ψ(xᵢ, yᵢ))."""

import logging
import math
import threading
from functools import cached_property

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.certificate import ROUNDING, SPARE_GAP
from svmstruct_py.core.errors import InputError, Message, UsageError
from svmstruct_py.core.learner import Bounds, Learner, Settings, Solution
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability
from svmstruct_py.core.task import LikelihoodTask
from svmstruct_py.cython_ext.api.likelihood import Support, tables_of
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.crf.lbfgs import MEMORY, Lbfgs
from svmstruct_py.learners.pieces import pieces_of

log = logging.getLogger(__name__)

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
            Message("Raise {min_count}, or lower {threads}."),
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
        log.info(Message("Weights: {:,} of {:,} ({support} overrides)", kept.sum(), len(kept)))
        return kept

    def _true_sums(self, task: LikelihoodTask, exponent: int) -> Floats:
        self.w[self.support.indices] = 0
        task.likelihood.add_truths(self.prices, exponent, self.w)
        return self.w[self.support.indices]


class Crf(Learner[LikelihoodTask]):
    name, requires, summary = "crf", Capability.LIKELIHOOD, "maximises the likelihood by L-BFGS"
    probabilistic, stochastic = True, False

    @classmethod
    def check(cls, settings: Settings, c: float | None) -> None:
        if c == math.inf:
            text = "{method:crf} needs a finite {c}: without a prior there may be no optimum."
            raise UsageError(Message(text))

    def set_up(self) -> None:
        self.objective = NegativeLogPosterior(self.task, self.c, self.pool)

    @cached_property
    def search(self) -> Lbfgs:
        """Starting costs a pass, so 0 is tried only if no other start is given."""
        return self._search_from(np.zeros(len(self.objective.curvatures)))

    def start_near(self, w: Floats) -> None:
        self.search = self._search_from(w[self.objective.support.indices])

    def step(self) -> None:
        search = self.search
        self.has_stalled = not search.step()
        if search.value < (1 - SPARE_GAP) * dot(search.x, search.x) / 2 - ROUNDING:
            raise InputError(
                "the true outputs came out with probabilities above 1.",
                hint=Message("Lower {c}. For a plug-in, run svmstruct check on its log_partition."),
            )

    def bounds(self) -> Bounds:
        return Bounds(self.search.value, min(max(self.search.bound, 0.0), self.search.value))

    def state(self) -> State:
        return {"search": self.search.state()}

    def restore(self, state: State, growth: float) -> None:
        x = stored.array(state["search"]["x"], np.float64, len(self.objective.curvatures))
        self.search = self._search_from(x)
        self.search.restore(state["search"], growth)

    def solution(self) -> Solution:
        if self.has_stalled and not self.converged:
            log.warning("rounding hides any further progress, so more iterations would not help.")
        w, x = self.objective.w, self.search.x
        w[self.objective.support.indices] = x
        mean_loss = (self.search.value - dot(x, x) / 2) / self.c
        return Solution(w, self.certificate(mean_loss))

    def _search_from(self, x: Floats) -> Lbfgs:
        return Lbfgs(self.objective, self.objective.curvatures, x)
