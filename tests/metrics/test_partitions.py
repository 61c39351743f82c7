"""The coreference scores, against scorch and scikit-learn."""

import numpy as np
import pytest
from scorch import scores
from sklearn.metrics.cluster import pair_confusion_matrix

from svmstruct_py.metrics.partitions import score_partitions


def as_sets(partitions):
    clusters = {}
    for number, partition in enumerate(partitions):
        for item, cluster in partition.items():
            clusters.setdefault((number, cluster), set()).add((number, item))
    return list(clusters.values())


@pytest.mark.parametrize("kept", [1.0, 0.7])
@pytest.mark.parametrize("seed", range(15))
def test_scores_equal_scorchs(seed, kept):
    rng = np.random.default_rng(seed)

    def partition(n):
        labels = rng.integers(rng.integers(1, 12), size=n)
        return {item: label for item, label in enumerate(labels) if rng.random() < kept}

    gold, found = ([partition(n) for n in (25, 1, 0, 8)] for _ in range(2))
    ours = score_partitions(zip(gold, found, strict=True)).measures
    key, response = as_sets(gold), as_sets(found)
    for name in ("muc", "b_cubed", "ceaf_e"):
        own = ours[f"{name}_recall"], ours[f"{name}_precision"], ours[name]
        assert own == pytest.approx(getattr(scores, name)(key, response))
    assert ours["conll_f1"] == pytest.approx(scores.conll2012(key, response))


@pytest.mark.parametrize("seed", range(5))
def test_pairwise_f1_equals_scikit_learns_counts(seed):
    gold, found = np.random.default_rng(seed).integers(4, size=(2, 30))
    (_, extra), (missed, right) = pair_confusion_matrix(gold, found)
    ours = score_partitions([(dict(enumerate(gold)), dict(enumerate(found)))]).measures
    assert ours["pairwise_f1"] == pytest.approx(2 * right / (2 * right + extra + missed))
    assert ours["pairwise_recall"] == pytest.approx(right / (right + missed))


def test_no_items_score_zero():
    assert set(score_partitions([({}, {})]).measures.values()) == {0}
