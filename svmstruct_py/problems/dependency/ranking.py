"""What a stage of the pruner makes of each word or arc, and how far that can be trusted."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Mask
from svmstruct_py.data_formats.models import stored

# Of the true answers that are not the best, the steps end after these shares.
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.77, 0.83, 0.88, 0.92, 0.95, 0.97, 0.985)
N_STEPS = len(SHARES) + 2
ROUNDING = 1e-6


class Ranked(NamedTuple):
    """Each row's best answers, and by how much each is behind. Gaps of inf pad a row."""

    answers: Codes
    gaps: Floats

    def including(self, truth: Codes, wanted: Mask | bool = True) -> Mask:
        """Put the true answer last where it is wanted and lacking. Return where it is."""
        is_true = (self.answers == truth[:, None]) & (self.gaps < np.inf)
        lacking = np.flatnonzero(~is_true.any(axis=1) & wanted)
        self.answers[lacking, -1], self.gaps[lacking, -1] = truth[lacking], np.inf
        is_true[lacking, -1] = True
        return np.asarray(is_true & np.reshape(wanted, (-1, 1)))


class Steps(NamedTuple):
    """Gaps up to each of `ends` are a step, whose cost is -log of its share of true answers.

    The last end is the widest gap in training, and that step has any wider ones too.
    """

    ends: Floats
    costs: Floats

    @classmethod
    def fit(cls, gaps: Sequence[Floats], truths: Sequence[Mask]) -> "Steps":
        every, is_true = np.concatenate(gaps), np.concatenate(truths)
        every, is_true = every[every < np.inf], is_true[every < np.inf]
        behind = every[is_true & (every > ROUNDING)]
        inner = np.quantile(behind if len(behind) else [ROUNDING], SHARES)
        steps = np.searchsorted(ends := np.r_[ROUNDING, inner, every.max(initial=1)], every)
        n_true, n_all = (np.bincount(x, minlength=N_STEPS) for x in (steps[is_true], steps))
        return cls(ends, np.maximum.accumulate(np.log((n_all + 1) / (n_true + 1))))

    def cost(self, gaps: Floats) -> Floats:
        """The gap itself breaks the ties within a step."""
        steps = np.searchsorted(self.ends[:-1], gaps)
        return np.asarray(self.costs[steps] + gaps / self.ends[-1])

    @classmethod
    def from_state(cls, value: Any) -> "Steps":
        steps = cls(*stored.array(value, np.float64, 2, N_STEPS, largest=1e100))
        if steps.ends[-1] < 1 or steps.costs.min() < 0:
            raise ValueError("its pruner's costs are out of range")
        return steps
