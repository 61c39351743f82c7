"""Dealing examples to folds. An example is a whole sentence, query, tree or document."""

import logging

import numpy as np

from svmstruct_py.core.dataset import Examples
from svmstruct_py.core.errors import InputError
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.training.workflow import FOLDS

log = logging.getLogger(__name__)

NEVER_HELD_OUT = -1


def deal(problem: BatchProblem, examples: Examples, n_folds: int | None, seed: int) -> Indices:
    """Return each example's fold. Classes are spread evenly, and unlabelled lines are in none."""
    order = np.random.default_rng(seed).permutation(len(examples))
    strata = problem.strata(examples)
    order = order[strata[order] != NEVER_HELD_OUT]
    order = order[np.argsort(strata[order], kind="stable")]
    if len(order) < (n_folds or 2):
        raise InputError(
            f"{counted(len(order), 'example')} cannot fill {n_folds or 2} folds.",
            hint=Message(
                "A sentence, a query or a document is never split. {} {validation}.",
                Message("Lower {folds}, or give") if n_folds else "Give",
            ),
        )
    if problem.needs_every_stratum:
        n_folds = _with_every_stratum(strata[order], n_folds)
    folds = np.full(len(examples), NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % (n_folds or FOLDS)
    return folds


def _with_every_stratum(strata: Indices, n_folds: int | None) -> int:
    """Return the number of folds. One without positives has no F1 or ROC area to speak of."""
    fewest = int(np.unique(strata, return_counts=True)[1].min())
    n_folds = n_folds or min(FOLDS, max(fewest, 2))
    if fewest < n_folds:
        log.warning(
            "a class has only %s, so some folds lack it, and score 0 by measures that need both.",
            counted(fewest, "example"),
        )
    return n_folds
