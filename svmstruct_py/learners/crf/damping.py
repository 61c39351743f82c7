"""How far each weight follows the dual, and what a change of the marginals then costs."""

import numpy as np

from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.solvers.split_rows import SplitRows, feature_sums, single_squares
from svmstruct_py.learners.crf.posterior import NegativeLogPosterior

# A weight's damping is 1 and this much for each unit of Σ price * value² that a batch has of it.
STIFFNESS = 0.2
# The share of a batch's other entries of a feature that are taken to push the same way.
AGREEMENT = 0.02
# A feature is damped if it has this many entries in a batch.
COMMON = 2


class Damping:
    """The damped weights come first in `rows`, and each has one of the `steps`: 1 / its damping.

    `feature_steps` and `counts` are by dense row, and `single_steps` is 0 for a pinned weight. A
    change of an example's marginals costs about its squares, times the `row_norms` and
    `single_norms`. All are in units of the objective's stiffness. If l2 is less, every weight is
    damped.
    """

    def __init__(
        self, objective: NegativeLogPosterior, pieces: list[Indices], n_batches: int
    ) -> None:
        likelihood, pool = objective.likelihoods[0], objective.pool
        self.prices = prices = objective.prices / objective.stiffness
        self.l1, self.l2 = (each / objective.stiffness for each in objective.penalty)
        assert likelihood.row_starts is not None
        counts, squares = feature_sums(likelihood, prices)
        is_damped = counts >= COMMON * n_batches
        self.rows = rows = SplitRows(likelihood, objective.support, counts, is_damped)
        self.counts, n_damped = counts[rows.dense], np.count_nonzero(is_damped)
        self.feature_steps, metric = _steps_and_norms(
            *(np.where(is_damped, each, 0)[rows.dense] / n_batches for each in (counts, squares))
        )

        singles = single_squares(likelihood, prices)
        singles += singles.sum() / max(len(singles), 1)  # one that is never true is still predicted
        presence = singles / (singles.max(initial=0) or 1) * np.count_nonzero(prices)
        single_steps, self.single_norms = _steps_and_norms(
            presence / n_batches, singles / n_batches
        )
        padding = np.ones(rows.dense_base - rows.n_singles)
        by_weight = np.repeat(self.feature_steps[:n_damped], rows.stride)
        others = np.ones(rows.size - rows.dense_base - len(by_weight) if self.l2 < 1 else 0)
        self.steps = np.concatenate([single_steps, padding, by_weight, others])
        self.single_steps, pinned = single_steps, rows.places[objective.pinned]
        self.single_steps[pinned] = self.single_norms[pinned] = 0

        self.row_norms = np.zeros(likelihood.row_starts[-1])
        pool.each(rows.count_links, pieces)
        rows.allocate()
        pool.each(lambda piece: rows.split(piece, metric, self.row_norms), pieces)


def _steps_and_norms(counts: Floats, squares: Floats) -> tuple[Floats, Floats]:
    steps = 1 / (1 + STIFFNESS * squares)
    return steps, steps * (1 + AGREEMENT * counts)
