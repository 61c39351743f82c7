"""Held-out scores for an SVM's probabilities, from models of a part of the examples.

By default one model learns from a sixteenth of them, so the run takes little longer. Such a model
is weaker than the whole's, but its scores mean much the same once they are put on the same scale.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmstruct_py.core.calibration import Calibrated, Calibration, Scored
from svmstruct_py.core.callbacks import NOTHING
from svmstruct_py.core.certificate import Certificate, Stopping
from svmstruct_py.core.dataset import Examples, take
from svmstruct_py.core.errors import Error
from svmstruct_py.core.model import CALIBRATION
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.task import Task
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve

log = logging.getLogger(__name__)

# Of the examples that the one model learns from. Fewer than twice the least make two folds.
SHARE, LEAST_TRAINED = 1 / 16, 300
# What it is scored on: so many examples and scores at most. Whole folds get several times that.
MOST_HELD_OUT, MOST_SCORES, WHOLE_FACTOR = 3000, 60_000, 4
LEAST_HELD_OUT = 100
GAP, SPARE_ITERATIONS = 0.05, 10

_is_hushed = ContextVar("is_hushed", default=False)


@dataclass(eq=False, repr=False)
class Fold:
    """Places among the examples. Each held-out one stands for `weights` of them."""

    trained: Indices
    held_out: Indices
    weights: Floats


@dataclass(eq=False, repr=False)
class Folds:
    """`examples` are just those that the folds need, of the `n` that count."""

    examples: Examples
    folds: list[Fold]
    frequencies: Floats
    n: int

    @classmethod
    def of(
        cls, problem: Calibrated, examples: Examples, n_folds: int | None, seed: int
    ) -> "Folds | None":
        """Return None if there is nothing to hold out."""
        strata = problem.calibration_strata(examples)
        order = np.flatnonzero(strata >= 0)
        order = order[np.random.default_rng(seed).permutation(len(order))]
        order = order[np.argsort(strata[order], kind="stable")]
        sizes = np.bincount(strata[order])
        firsts = np.cumsum(sizes) - sizes
        ranks, totals = np.arange(n := len(order)) - np.repeat(firsts, sizes), sizes.repeat(sizes)
        if not (n_spare := int(np.sum(totals > 1))):
            return None
        frequencies = (problem.label_counts(examples) + 0.5) / (len(examples) + 1)
        most = max(min(MOST_HELD_OUT, MOST_SCORES // len(frequencies)), LEAST_HELD_OUT)
        if n_folds is None and n >= 2 * LEAST_TRAINED:
            masks = [ranks >= totals * max(SHARE, LEAST_TRAINED / n)]
        else:
            most, n_folds = most * (WHOLE_FACTOR if n_folds else 1), min(n_folds or 2, n_spare)
            dealt = np.where(totals > 1, np.cumsum(totals > 1) % n_folds, -1)
            masks = [dealt == fold for fold in range(n_folds)]
        folds = [_fold(order, strata, ranks, mask, -(-most // len(masks))) for mask in masks]
        if not all(len(fold.held_out) for fold in folds):
            return None
        taken = np.concatenate([np.append(fold.trained, fold.held_out) for fold in folds])
        needed = np.flatnonzero(np.bincount(taken))
        for fold in folds:
            fold.trained, fold.held_out = map(needed.searchsorted, (fold.trained, fold.held_out))
        own = examples if len(needed) == len(examples) else take(examples, needed)
        return cls(own, folds, frequencies, n)

    @property
    def time_left(self) -> float:
        """The share of a limited time that the whole's model may take."""
        return max(self.n / (self.n + sum(len(fold.trained) for fold in self.folds)), 0.5)

    def calibrate(
        self, problem: Calibrated, w: Any, plan: Plan, certificate: Certificate, pool: Pool
    ) -> dict[str, Any]:
        """Give the trained problem its calibration. Return the model's note of that, if any."""
        most_iterations = 2 * certificate.iterations + SPARE_ITERATIONS
        stopping = Stopping(None, GAP, most_iterations, deadline=plan.stopping.deadline)
        plan = replace(plan, c=certificate.c, stopping=stopping, callback=NOTHING, initial=None)
        try:
            with _hushed():
                found = [self._scored(fold, problem, w, plan, pool) for fold in self.folds]
        except Error as error:
            log.info("No probabilities: a part of the examples gives no model (%s)", error)
            return {}
        held_out = Scored(*map(np.concatenate, zip(*found, strict=True)))
        if not held_out.weights.any():
            return {}
        exclusive = problem.has_exclusive_labels
        problem.calibration = Calibration.of(held_out, self.frequencies, exclusive)
        sizes = {"trained_on": len(self.folds[0].trained), "held_out": len(held_out.scores)}
        return {CALIBRATION: {"folds": len(self.folds), **sizes}}

    def _scored(self, fold: Fold, problem: Calibrated, w: Any, plan: Plan, pool: Pool) -> Scored:
        """Each example keeps the price that it has in the whole."""
        share, trained = len(fold.trained) / self.n, take(self.examples, fold.trained)
        work = plan.prepare(own := problem.for_share(share), trained, pool)
        epsilon = work.hints.epsilon if isinstance(work, Task) else None
        plan = replace(
            plan,
            c=share * plan.choose_c(work),
            c_by_name={name: share * c for name, c in plan.c_by_name.items()},
            stopping=replace(plan.stopping, epsilon=epsilon),
        )
        own_w = own.accepted(solve(work, plan, pool).w)
        n_seen = min(max(len(fold.held_out), LEAST_HELD_OUT), LEAST_TRAINED)
        seen = take(trained, np.random.default_rng(plan.seed).permutation(len(trained))[:n_seen])
        ours, whole = own.scored(seen, own_w, pool, problem), problem.scored(seen, w, pool, problem)
        found = own.scored(take(self.examples, fold.held_out), own_w, pool, problem)
        scores = _rescaled(found.scores, ours, whole, problem.has_exclusive_labels)
        return Scored(scores, found.truth, found.weights * fold.weights[:, None])


def _fold(order: Indices, strata: Indices, ranks: Indices, is_held: Mask, most: int) -> Fold:
    """If only some are scored, each class gives as many as it can, so rare ones are not missed."""
    spare = order[is_held]
    chosen = np.sort(spare[np.argsort(ranks[is_held], kind="stable")[:most]])
    n_spare, n_chosen = (np.bincount(strata[each])[strata[chosen]] for each in (spare, chosen))
    return Fold(np.sort(order[~is_held]), chosen, n_spare / n_chosen)


def _rescaled(scores: Floats, ours: Scored, whole: Scored, exclusive: bool) -> Floats:
    """Match the mean and spread of two models' scores, for examples that both have learned from."""
    pair = ours.scores, whole.scores
    if exclusive:
        pair = pair[0] - pair[0].mean(1, keepdims=True), pair[1] - pair[1].mean(1, keepdims=True)
    if not (known := ours.weights > 0).any():
        return scores
    given, wanted = (each[known] for each in pair)
    factor = wanted.std() / given.std() if given.std() > 1e-12 * np.abs(given).max() else 1.0
    return np.asarray((scores - given.mean()) * factor + wanted.mean())


@contextmanager
def _hushed() -> Iterator[None]:
    """A fold would repeat the whole's notices. Runs on other threads keep theirs."""
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if name.startswith("svmstruct_py.") and isinstance(logger, logging.Logger):
            logger.addFilter(_is_heard)
    token = _is_hushed.set(True)
    try:
        yield
    finally:
        _is_hushed.reset(token)


def _is_heard(_: logging.LogRecord) -> bool:
    return not _is_hushed.get()
