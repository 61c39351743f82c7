"""Conditional likelihood:  l1 ‖w‖₁ + l2 ½‖w‖² + (C/n) Σᵢ costᵢ (log Zᵢ - w·Ψ(xᵢ, yᵢ))."""

import logging
import math
from functools import cached_property

import numpy as np

from svmstruct_py.core.callbacks import State
from svmstruct_py.core.certificate import ROUNDING, SPARE_GAP
from svmstruct_py.core.errors import InputError, Message, UsageError
from svmstruct_py.core.learner import Bounds, Learner, Settings, Solution
from svmstruct_py.core.options import Option
from svmstruct_py.core.problem import Capability
from svmstruct_py.core.sparse_vector import SparseVector
from svmstruct_py.core.task import LikelihoodTask
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.data_formats.models import stored
from svmstruct_py.learners.crf import sdca
from svmstruct_py.learners.crf.lbfgs import Lbfgs
from svmstruct_py.learners.crf.penalty import Penalty
from svmstruct_py.learners.crf.posterior import NegativeLogPosterior
from svmstruct_py.learners.crf.sdca import Sdca

log = logging.getLogger(__name__)


class Crf(Learner[LikelihoodTask]):
    """Dual ascent goes first where it suits, and L-BFGS does whatever is left."""

    name, requires, summary = "crf", Capability.LIKELIHOOD, "maximises the likelihood"
    probabilistic, stochastic = True, False
    options = (
        Option("l1", 0.0, "Add this times ‖w‖₁, which leaves most weights at 0.", minimum=0),
        Option("l2", 1.0, "The factor of ½‖w‖². With 0, L1 is the only penalty.", minimum=0),
    )

    @classmethod
    def check(cls, settings: Settings, c: float | None) -> None:
        if c == math.inf:
            text = "{method:crf} needs a finite {c}: without a prior there may be no optimum."
            raise UsageError(Message(text))
        if not settings["l1"] and not settings["l2"]:
            raise UsageError(Message("{l2:0} needs {l1}: without a prior there may be no optimum."))

    def set_up(self) -> None:
        self.penalty = Penalty(self.settings["l1"], self.settings["l2"])
        self.prefers_dual = not self.penalty.is_quadratic
        self.objective = NegativeLogPosterior(self.task, self.c, self.pool, self.penalty)

    @cached_property
    def search(self) -> Sdca | Lbfgs:
        """Starting costs a pass, so 0 is tried only if no other start is given."""
        if sdca.suits(self.objective, self.prefers_dual):
            return Sdca(self.objective)
        return self._search_from(np.zeros(len(self.objective.support.indices)))

    def start_near(self, w: Floats) -> None:
        self.search = self._search_from(w[self.objective.support.indices])

    def step(self) -> None:
        if isinstance(self.search, Sdca):
            if self.search.step(self._is_enough):
                return
            x, plane = self.search.x, self.search.lower_model()
            del self.search
            self.search = self._search_from(x)
            self.search.lower.mix_in(*plane)
        search = self.search
        self.has_stalled = not search.step()
        if search.value < (1 - SPARE_GAP) * self.penalty(search.x) - ROUNDING:
            raise InputError(
                "the true outputs came out with probabilities above 1.",
                hint=Message("Lower {c}. For a plug-in, run svmstruct check on its log_partition."),
            )

    def bounds(self) -> Bounds:
        return Bounds(self.search.value, min(max(self.search.bound, 0.0), self.search.value))

    def state(self) -> State:
        return {"search": self.search.state()}

    def restore(self, state: State, growth: float) -> None:
        x = stored.array(state["search"]["x"], np.float64, len(self.objective.support.indices))
        is_dual = "marginals" in state["search"]
        if is_dual and not sdca.suits(
            self.objective, self.prefers_dual
        ):  # it was saved with more memory at hand
            self.search = self._search_from(x)
            return
        self.search = Sdca(self.objective) if is_dual else self._search_from(x)
        self.search.restore(state["search"], growth)

    def solution(self) -> Solution:
        if self.has_stalled and not self.converged:
            log.warning("rounding hides any further progress, so more iterations would not help.")
        size, x = len(self.objective.w), self.search.x.copy()
        places, used = self.objective.support.indices, x != 0
        w = x if len(x) == size else SparseVector(size, places[used], x[used])
        mean_loss = (self.search.value - self.penalty(x)) / self.c
        return Solution(w, self.certificate(mean_loss))

    def _search_from(self, x: Floats) -> Lbfgs:
        search = Lbfgs(self.objective, self.objective.curvatures, x, self.penalty)
        search.convex = self.task.convex
        return search

    def _is_enough(self, primal: float, dual: float) -> bool:
        stopping = self.stopping
        return stopping.is_late() or stopping.is_met(self.c, primal, dual, math.inf, self.iteration)
