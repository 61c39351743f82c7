"""PARSEVAL, under the conventions of evalb's COLLINS.prm."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from svmstruct_py.core.evaluation import Counts, Evaluation
from svmstruct_py.data_formats.datasets.trees import Bracket, Tree
from svmstruct_py.data_formats.errors import counted

log = logging.getLogger(__name__)

PUNCTUATION = frozenset({",", ":", "``", "''", "."})
SAME_LABELS = {"PRT": "ADVP"}
FALLBACK = "UNPARSED"


def score_trees(gold: Sequence[Tree], predicted: Sequence[Tree]) -> Evaluation:
    """Punctuation is known by the gold tags, and takes no part in any span.

    A failed parse has no words. As in evalb, its sentence takes no part either.
    """
    pairs = [
        pair for pair in zip(gold, predicted, strict=True) if pair[1].words or not pair[0].words
    ]
    labels: list[Counter[str]] = [Counter(), Counter(), Counter()]  # true, predicted, and both
    n_exact = n_crossing = n_uncrossed = n_fallbacks = 0
    for true_tree, tree in pairs:
        places = [0, *accumulate(tag not in PUNCTUATION for tag in true_tree.tags)]
        truth, found = _brackets(true_tree, places), _brackets(tree, places)
        for counter, brackets in zip(labels, (truth, found, truth & found), strict=True):
            counter.update(label for label, _, _ in brackets.elements())
        spans = {bracket[1:] for bracket in truth}
        crossing = sum(
            any(a < start < b < end or start < a < end < b for a, b in spans)
            for _, start, end in (found - truth).elements()
        )
        n_exact, n_crossing = n_exact + (truth == found), n_crossing + crossing
        n_uncrossed += not crossing
        n_fallbacks += [label for label, _, _ in tree.brackets] == [FALLBACK]

    names, n = sorted(labels[0] | labels[1]), len(pairs)
    counts = Counts(
        "label", names, *(np.array([c[name] for name in names], np.int64) for c in labels)
    )
    total = counts.total()
    measures = {
        "precision": total.precision()[0],
        "recall": total.recall()[0],
        "f1": total.f1()[0],
        "exact_match": n_exact / n,
        "crossing_brackets": n_crossing / max(total.predicted[0], 1),
        "no_crossing": n_uncrossed / n,
        "fallback_trees": n_fallbacks / n,
    }
    note = (
        f"Sentences: {n:,}, of which {n_fallbacks:,} have the fallback tree. "
        f"Crossing brackets a sentence: {n_crossing / n:.2f}."
    )
    if n < len(gold):
        measures["failed_parses"] = 1 - n / len(gold)
        log.warning(
            "left out %s whose parse failed, as evalb does.", counted(len(gold) - n, "sentence")
        )
    measures = {name: float(value) for name, value in measures.items()}
    return Evaluation(measures, [counts], note=note, chart=counts.bars)


def _brackets(tree: Tree, places: Sequence[int]) -> Counter[Bracket]:
    return Counter(
        (SAME_LABELS.get(label, label), places[start], places[end])
        for label, start, end in tree.brackets
        if places[start] < places[end]
    )
