"""Tasks that change their inequalities after each solution: transduction, and dropping errors."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.task import Fit, Task
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.problems.vector.inequalities import Hinges, Inequalities

FIRST_WEIGHT, GROWTH = 1e-5, 1.5
LEAST_SWAP = 1e-4

# Yields inequalities, and is sent their solution.
Revisions = Generator[Inequalities, Fit, None]


def revised_task(hinges: Hinges, revisions: Revisions, start: Floats | None = None) -> Task:
    """Chain the revisions' tasks. Each goes on from the last one's α where its sign stays."""

    def task(inequalities: Inequalities, start: Floats | None) -> Task:
        def revise(fit: Fit) -> Task | None:
            try:
                following = revisions.send(fit)
            except StopIteration:
                return None
            same = following.signs == inequalities.signs
            return task(following, None if fit.alphas is None else fit.alphas * same)

        return replace(hinges.task(inequalities, start), revise=revise)

    return task(next(revisions), start)


def transduction(labelled: Inequalities, unlabelled: Mask, share: float | None) -> Revisions:
    """Label the unlabelled lines too, by Joachims' (1999) local search.

    Some line must be labelled. `share` of the others are made positive; by default, the
    share among the labelled ones. Their weight grows by steps, and at each the worst pair
    swaps labels until none is out of order.
    """
    if share is None:
        share = float(np.mean(labelled.signs[~unlabelled] > 0))
    fit = yield replace(labelled, costs=np.where(unlabelled, 0, labelled.costs))
    lines, signs = np.flatnonzero(unlabelled), np.where(unlabelled, -1, labelled.signs)
    n_positives = int(len(lines) * share + 0.5)
    signs[lines[np.argsort(-fit.scores[lines], kind="stable")[:n_positives]]] = 1
    weight, tried = FIRST_WEIGHT, set[bytes]()
    while True:
        own = weight * np.where(signs > 0, (1 - share) / (share or 1), 1)
        costs = np.where(unlabelled, own, labelled.costs)
        fit = yield replace(labelled, signs=signs.copy(), costs=costs)
        positives, negatives = lines[signs[lines] > 0], lines[signs[lines] < 0]
        # Inexact solutions could undo each other's swaps for ever.
        labelling = np.packbits(signs[lines] > 0).tobytes()
        if len(positives) and len(negatives) and labelling not in tried:
            tried.add(labelling)
            low = positives[fit.scores[positives].argmin()]
            high = negatives[fit.scores[negatives].argmax()]
            if fit.scores[low] < fit.scores[high] - LEAST_SWAP:
                signs[low], signs[high] = -1, 1
                continue
        if weight == 1:
            return
        weight, tried = min(GROWTH * weight, 1), set()


def without_errors(inequalities: Inequalities, which: str) -> Revisions:
    """Drop inequalities and solve again, until there is none to drop.

    `which` is "bounded" (α is at its bound), "wrong" (the score has the wrong sign too)
    or "worst" (of those, the one with the largest slack).
    """
    while True:
        fit = yield inequalities
        dropped = fit.bounded & (inequalities.costs > 0)
        if which != "bounded":
            dropped &= inequalities.signs * fit.scores <= 0
        if which == "worst":
            dropped &= np.arange(len(dropped)) == np.argmax(fit.slacks * dropped)
        costs = np.where(dropped, 0, inequalities.costs)
        if not dropped.any():
            return
        if not costs.any():
            raise InputError(
                "every example would be dropped as inconsistent.", hint=Message("Raise {c}.")
            )
        inequalities = replace(inequalities, costs=costs)
