"""What the plots show, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics

from svmstruct_py import InputError, Source
from svmstruct_py.core.labels import Labels
from svmstruct_py.metrics.binary import Outcomes, score_binary
from svmstruct_py.metrics.classes import score_classes
from svmstruct_py.metrics.label_sets import score_label_sets
from svmstruct_py.metrics.rankings import score_rankings
from svmstruct_py.metrics.sequences import score_sequences


def labelled(n_labels, n=2000):
    rng = np.random.default_rng(n_labels)
    gold, predicted = (rng.zipf(1.3, (2, n)) % n_labels).astype(np.int32)
    return [f"L{code}" for code in range(n_labels)], gold, predicted


@pytest.mark.parametrize("n_labels", [2, 45, 50])
def test_the_confusion_matrix(n_labels):
    names, gold, predicted = labelled(n_labels)
    expected = metrics.confusion_matrix(gold, predicted, labels=range(n_labels))
    for result in (
        score_classes(names, gold, predicted),
        score_sequences(names, gold, predicted, np.array([0, 7, len(gold)]), False),
    ):
        assert result.chart().names == names
        np.testing.assert_array_equal(result.chart().counts, expected)


def test_rare_labels_are_merged():
    names, gold, predicted = labelled(300)
    chart = score_classes(names, gold, predicted).chart()
    assert (len(chart.names), chart.names[-1], chart.n_merged) == (50, "(251 others)", 251)
    kept, counts = np.isin(names, chart.names), np.bincount([*gold, *predicted], minlength=300)
    assert counts[kept].min() >= counts[~kept].max()
    shown = np.where(kept, names, chart.names[-1])
    expected = metrics.confusion_matrix(shown[gold], shown[predicted], labels=chart.names)
    np.testing.assert_array_equal(chart.counts, expected)


@pytest.mark.parametrize("digits", [0, 8])
def test_the_binary_curve(digits):
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.3
    scores = np.round(truth + rng.normal(size=200), digits)
    chart = score_binary(Outcomes("a", "b", truth, scores > 0, scores), None, None).chart()
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)
    (curve,) = chart.curves
    np.testing.assert_allclose([curve.precision, curve.recall], [precision[-2::-1], recall[-2::-1]])
    assert curve.average_precision() == pytest.approx(
        metrics.average_precision_score(truth, scores)
    )
    own = metrics.recall_score(truth, scores > 0), metrics.precision_score(truth, scores > 0)
    assert chart.decision == pytest.approx(own)


def test_the_mean_curve_of_queries():
    rng = np.random.default_rng(0)
    grades, scores = rng.integers(0, 3, 120).astype(float), np.round(rng.normal(size=120), 1)
    grades[:20] = 0
    expected = []
    for start in range(20, 120, 20):
        own = slice(start, start + 20)
        precision, recall, _ = metrics.precision_recall_curve(grades[own] > 0, scores[own])
        expected.append([precision[:-1][recall[:-1] >= k / 100].max() for k in range(101)])
    (curve,) = (
        score_rankings(grades, scores, np.arange(0, 121, 20), "linear", "zero").chart().curves
    )
    assert "5 queries" in curve.name
    np.testing.assert_allclose(curve.precision, np.mean(expected, axis=0))


def test_bars_have_the_commonest_labels_first():
    rng = np.random.default_rng(0)
    gold, predicted = rng.random((2, 300, 40)) < np.linspace(0.1, 0.9, 40)
    chart = score_label_sets(list(map(str, range(40))), gold, predicted, 40).chart()
    *expected, support = metrics.precision_recall_fscore_support(gold, predicted)
    codes = [int(name.split()[0]) for name in chart.names]
    assert list(support[codes]) == sorted(support, reverse=True)[:30]
    np.testing.assert_allclose(list(chart.series.values()), np.array(expected)[:, codes])


def test_the_curves_of_label_sets(write):
    rng = np.random.default_rng(0)
    gold = rng.random((100, 3)) < [0.2, 0.6, 0.4]
    scores = np.round(gold + rng.normal(size=(100, 3)), 1) - 0.55
    lines = "".join(f"- {a} {b} {c}\n" for a, b, c in scores)

    def chart(names, kept, trained=None, text=lines):
        known = trained and Labels(trained, numeric=True)
        found = Source(write("found", text))
        predicted = (scores[:, kept] > 0) & (np.array(names) != "4")
        return score_label_sets(names, gold[:, kept], predicted, 3, found, known).chart()

    pooled, commonest, *_ = chart(["1", "2", "3"], [0, 1, 2]).curves
    expected = metrics.average_precision_score(gold, scores, average="micro")
    assert pooled.average_precision() == pytest.approx(expected)
    expected = metrics.average_precision_score(gold[:, 1], scores[:, 1])
    assert (commonest.name, commonest.average_precision()) == ("2", pytest.approx(expected))

    # Only the model can say whose the scores are when one of its labels never occurs.
    assert chart(["2", "3"], [1, 2]).title.startswith("By label")
    assert chart(["2", "3", "4"], [1, 2, 0]).title.startswith("By label")
    pooled, commonest, *_ = chart(["2", "3", "4"], [1, 2, 0], ["1", "2", "3"]).curves
    assert commonest.average_precision() == pytest.approx(expected)
    assert pooled.recall[-1] == pytest.approx(gold[:, 1:].sum() / gold.sum())
    for line, message in (("- 1 2", "more or fewer"), ("- 1 2 nan", "not a score")):
        with pytest.raises(InputError, match=f"found:101: .*{message}"):
            chart(["1", "2", "3"], [0, 1, 2], text=lines + line)
