"""Relative frequencies, whose logarithms are the weights."""

import numpy as np

from svmstruct_py.core.errors import InputError, Message, UsageError
from svmstruct_py.core.learner import Learner, Settings, Solution
from svmstruct_py.core.options import Option
from svmstruct_py.core.problem import Capability
from svmstruct_py.core.task import CountTask


class Generative(Learner[CountTask]):
    name, requires, summary = "generative", Capability.COUNTS, "only counts"
    options = (Option("smoothing", None, "Added to the counts.", kind=float),)
    has_objective = iterates = stochastic = False
    probabilistic = True

    @classmethod
    def check(cls, settings: Settings, c: float | None) -> None:
        if settings["smoothing"] is not None and settings["smoothing"] <= 0:
            raise UsageError(Message("{smoothing} must be a number above 0."))

    def solution(self) -> Solution:
        with np.errstate(all="ignore"):
            w = self.task.log_probabilities(self.settings["smoothing"])
        if not np.isfinite(w).all():
            hint = Message("Change {smoothing}.")
            raise InputError("a probability is beyond floating point.", hint=hint)
        self.converged = True
        return Solution(w, self.certificate())
