"""What a stage of the pruner makes of each word or arc, and how far that can be trusted."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Mask
from svmstruct_py.data_formats.models import stored

# Of the true answers that are not the best, the steps end after these shares.
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.77, 0.83, 0.88, 0.92, 0.95, 0.97, 0.985)
N_STEPS = len(SHARES) + 1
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
        return is_true & np.reshape(wanted, (-1, 1))


class Steps(NamedTuple):
    """Gaps up to each of `ends` are a step, whose cost is -log of its share of true answers."""

    ends: Floats
    costs: Floats

    @classmethod
    def fit(cls, gaps: Sequence[Floats], truths: Sequence[Mask]) -> "Steps":
        every, is_true = np.concatenate(gaps), np.concatenate(truths)
        behind = every[is_true & (every > ROUNDING) & (every < np.inf)]
        ends = np.append(ROUNDING, np.quantile(behind if len(behind) else [ROUNDING], SHARES))
        steps = np.searchsorted(ends, every)
        n_true, n_all = (
            np.bincount(x.ravel(), minlength=N_STEPS + 1) for x in (steps[is_true], steps)
        )
        return cls(ends, np.maximum.accumulate(np.log((n_all + 1) / (n_true + 1))[:N_STEPS]))

    def cost(self, gaps: Floats) -> Floats:
        return np.append(self.costs, np.inf)[np.searchsorted(self.ends, gaps)]

    @classmethod
    def from_state(cls, value: Any) -> "Steps":
        return cls(*stored.array(value, np.float64, 2, N_STEPS, largest=1e100))
