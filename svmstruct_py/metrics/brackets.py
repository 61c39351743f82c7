"""PARSEVAL, under the conventions of evalb's COLLINS.prm."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress

import numpy as np

from svmstruct_py.core.evaluation import ByExample, Evaluation, Mistake
from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.data_formats.datasets.trees import Bracket, Tree
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.metrics.spans import count_spans, precision_and_recall, wrong_spans

log = logging.getLogger(__name__)

PUNCTUATION = frozenset({",", ":", "``", "''", "."})
SAME_LABELS = {"PRT": "ADVP"}
FALLBACK = "UNPARSED"


def score_trees(gold: Sequence[Tree], predicted: Sequence[Tree]) -> Evaluation:
    """Punctuation is known by the gold tags, and takes no part in any span.

    A failed parse has no words. As in evalb, its sentence takes no part either.
    """
    compared = []  # the true brackets, the predicted ones, and those that are both
    tallies = np.zeros((len(gold), 8), np.int64)
    parsed = [row for row, tree in enumerate(predicted) if tree.words or not gold[row].words]
    for row in parsed:
        truth, found = _brackets(gold[row], gold[row]), _brackets(predicted[row], gold[row])
        compared.append(sides := (truth, found, truth & found))
        spans = {bracket[1:] for bracket in truth}
        crossing = sum(
            any(a < start < b < end or start < a < end < b for a, b in spans)
            for _, start, end in (found - truth).elements()
        )
        is_fallback = [label for label, _, _ in predicted[row].brackets] == [FALLBACK]
        sizes = map(Counter.total, sides)
        tallies[row] = 1, *sizes, truth == found, crossing, not crossing, is_fallback

    def measures(times: Indices) -> dict[str, float]:
        n, n_true, n_found, n_both, exact, crossing, uncrossed, flat = (times @ tallies).tolist()
        return {
            **precision_and_recall(n_true, n_found, n_both),
            "exact_match": exact / max(n, 1),
            "crossing_brackets": crossing / max(n_found, 1),
            "no_crossing": uncrossed / max(n, 1),
            "fallback_trees": flat / max(n, 1),
        } | ({"failed_parses": 1 - n / len(gold)} if len(parsed) < len(gold) else {})

    def mistakes() -> Iterator[Mistake]:
        for row, (truth, found, _) in zip(parsed, compared, strict=True):
            tree = gold[row]
            words = list(compress(tree.words, (tag not in PUNCTUATION for tag in tree.tags)))
            for start, end, true_label, label in wrong_spans(truth, found):
                yield Mistake(row, true_label, label, " ".join(words[start:end]))

    counts = count_spans("label", list(zip(*compared, strict=True)))
    n, *_, n_crossing, _, n_fallbacks = tallies.sum(axis=0).tolist()
    note = (
        f"Sentences: {n:,}, of which {n_fallbacks:,} have the fallback tree. "
        f"Crossing brackets a sentence: {n_crossing / n:.2f}."
    )
    if n < len(gold):
        log.warning(
            "left out %s whose parse failed, as evalb does.", counted(len(gold) - n, "sentence")
        )
    examples = ByExample(np.arange(len(gold) + 1), measures, mistakes)
    lines = [tree.line for tree in gold if tree.path]
    return Evaluation.of(examples, [counts], note=note, chart=counts.bars, lines=lines)


def _brackets(tree: Tree, gold: Tree) -> Counter[Bracket]:
    places = [0, *accumulate(tag not in PUNCTUATION for tag in gold.tags)]
    return Counter(
        (SAME_LABELS.get(label, label), places[start], places[end])
        for label, start, end in tree.brackets
        if places[start] < places[end]
    )
