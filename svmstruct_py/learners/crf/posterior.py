"""The CRF's objective, and the weights over which it is minimised."""

import logging
import math
import threading
from functools import cached_property

import numpy as np

from svmstruct_py.core.errors import Message
from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.objective import Violation, dot
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import LikelihoodTask
from svmstruct_py.cython_ext.api.likelihood import Support, tables_of
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.learners.crf.lbfgs import MEMORY
from svmstruct_py.learners.crf.penalty import GAUSSIAN, Penalty
from svmstruct_py.learners.pieces import pieces_of

log = logging.getLogger(__name__)

# Up to this many, all weights are trained unless the task says otherwise.
FEW_WEIGHTS = 500_000
# The variance of a part's presence, for guessing the curvature.
TYPICAL_VARIANCE = 0.05
# Under an L1 term, or so far above the default C, steps are as stiff as at this share of that C.
LOOSE, STIFF_SHARE = 4, 0.25


class NegativeLogPosterior:
    """The objective, and the gradient of all but its L1 term, over the weights in `support`.

    Of those, the `pinned` ones stay 0 too. `stiffness` is l2, or stands in where that is too weak.
    """

    def __init__(
        self, task: LikelihoodTask, c: float, pool: Pool, penalty: Penalty = GAUSSIAN
    ) -> None:
        likelihood, self.pool, self.penalty = task.likelihood, pool, penalty
        ratio = c / task.scale.default_c(len(task.costs), Violation())
        is_plain = penalty.is_quadratic and ratio <= LOOSE * penalty.l2
        self.stiffness = penalty.l2 if is_plain else max(penalty.l2, ratio / STIFF_SHARE)
        self.prices = c * task.costs / len(task.costs)
        self.w, examples = np.zeros(likelihood.outputs.size_psi), np.flatnonzero(task.costs)
        kept, n_threads = self._kept(task, examples), min(pool.threads, len(examples))
        require_memory(
            len(self.w) + int(np.count_nonzero(kept)) * (2 * MEMORY + 14 + n_threads),
            "the CRF's search directions",
            Message("Raise {min_count}, or lower {threads}."),
        )
        self.support = Support(likelihood.outputs, kept)
        self.pinned = np.flatnonzero(~kept[self.support.indices])
        forks = (likelihood.fork() for _ in range(n_threads - 1))
        self.likelihoods = [likelihood, *filter(None, forks)]
        self.pieces = pieces_of(examples, len(self.likelihoods))

    @cached_property
    def truth(self) -> Floats:
        return self._true_sums(1)

    @cached_property
    def curvatures(self) -> Floats:
        """The root of a guess, which itself would slow the directions in which features cancel."""
        least = self.penalty.l2 if self.penalty.is_quadratic else self.stiffness
        return np.sqrt(1 + TYPICAL_VARIANCE / least * self._true_sums(2))

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        """Each thread has its own pieces and its own sums, so a run can be repeated."""
        self.w[self.support.indices], truth = x, self.truth
        n_shards, abandoned = len(self.likelihoods), threading.Event()

        def shard(number: int) -> tuple[float, Floats]:
            sums, total = np.zeros(len(x)) if number else self.penalty.l2 * x - truth, 0.0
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
        gradient[self.pinned] = 0
        value = self.penalty(x) + sum(total for total, _ in results) - dot(x, truth)
        return value if math.isfinite(value) else math.inf, gradient

    def _kept(self, task: LikelihoodTask, examples: Indices) -> Mask:
        """A feature is frequent if it occurs once for each weight that it could have."""
        if isinstance(task.support, np.ndarray):
            return task.support
        kept = np.ones(len(self.w), bool)
        if task.support == "all" or (task.support is None and len(self.w) <= FEW_WEIGHTS):
            return kept
        for table, (base, height, width) in enumerate(tables_of(task.likelihood.outputs)):
            if height:
                seen, counts = task.likelihood.seen(examples, table)
                if task.support != "seen":
                    seen[counts >= width] = True
                kept[base : base + seen.size] = seen.ravel()
        count = np.count_nonzero(kept)
        log.info(Message("Weights: {:,} of {:,} ({support} overrides)", count, len(kept)))
        return kept

    def _true_sums(self, exponent: int) -> Floats:
        self.likelihoods[0].add_truths(self.prices, exponent, sums := np.zeros(len(self.w)))
        return sums[self.support.indices]
