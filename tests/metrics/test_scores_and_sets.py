"""`evaluate` against scikit-learn for two classes, rankings and label sets, ties included."""

import numpy as np
import pytest
from sklearn import metrics

from support.measures import as_lists
from support.scores import measures_in


@pytest.fixture
def evaluate(cli, write):
    def evaluate(heads, predictions, *options):
        write("gold", "".join(f"{head} 1:1\n" for head in heads))
        write("found", "".join(f"{line}\n" for line in predictions))
        return measures_in(cli("evaluate", "--json", *options, "gold", "found").stdout)

    return evaluate


@pytest.mark.parametrize("form", ["{label} {score}", "{score}", "{label} 1 {shifted}"])
@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_binary(decimals, form, evaluate):
    rng = np.random.default_rng(decimals)
    truth = rng.random(200) < 0.3
    scores = (rng.normal(size=200) + truth).round(decimals) - 0.55
    lines = [form.format(label=1 if s > 0 else -1, score=s, shifted=s + 1) for s in scores]

    def hits(k):  # among the best k, on average over the orders of tied rows
        return sum(truth[scores == score].mean() for score in np.sort(scores)[-k:])

    assert evaluate(2 * truth - 1, lines, "--beta", 2, "--k", 25) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, scores > 0),
            "precision": metrics.precision_score(truth, scores > 0),
            "recall": metrics.recall_score(truth, scores > 0),
            "f1": metrics.f1_score(truth, scores > 0),
            "f_beta": metrics.fbeta_score(truth, scores > 0, beta=2),
            "roc_area": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
            "prbep": hits(truth.sum()) / truth.sum(),
            "precision_at_k": hits(25) / 25,
            "recall_at_k": hits(25) / truth.sum(),
            "lift": hits(25) / 25 / truth.mean(),
        }
    )


def test_the_other_class_as_positive_reverses_the_scores(evaluate):
    rng = np.random.default_rng(0)
    is_ham = rng.random(100) < 0.3
    scores = rng.normal(size=100) - is_ham
    lines = [f"{'spam' if score > 0 else 'ham'} {score}" for score in scores]
    found = evaluate(np.where(is_ham, "ham", "spam"), lines, "--positive", "ham")
    assert found["f1"] == pytest.approx(metrics.f1_score(is_ham, scores <= 0))
    expected = metrics.average_precision_score(is_ham, -scores)
    assert found["average_precision"] == pytest.approx(expected)


@pytest.mark.parametrize("gain", ["linear", "exponential"])
@pytest.mark.parametrize(("convention", "empty"), [("zero", [0]), ("one", [1]), ("skip", [])])
def test_rankings(convention, empty, gain, evaluate):
    rng = np.random.default_rng(1)
    qids = rng.permutation(np.repeat(np.arange(8), [2, 3, 5, 9, 14, 30, 4, 6]))
    grades = rng.integers(4, size=len(qids)) * (qids < 6)
    scores = rng.integers(3, size=len(qids)) + grades // 2
    expected = {}
    for y, s in ((grades[qids == q], scores[qids == q]) for q in range(8)):
        swaps = np.less_equal.outer(s, s)[np.greater.outer(y, y)]
        own = {"map": metrics.average_precision_score(y > 0, s) if y.any() else None}
        gains = y if gain == "linear" else 2**y - 1
        own |= {f"ndcg_at_{k}": metrics.ndcg_score([gains], [s], k=k) for k in (1, 3, 5, 10)}
        expected.setdefault("swapped_pairs", []).append(swaps.mean() if swaps.size else 0)
        for name, value in own.items():
            expected.setdefault(name, []).extend([value] if y.any() else empty)
    heads = [f"{grade} qid:{qid}" for grade, qid in zip(grades, qids, strict=True)]
    found = evaluate(heads, scores, "--problem=rank", "--gain", gain, "--no-relevant", convention)
    for name, values in expected.items():
        assert found[name] == pytest.approx(np.mean(values)), name


def test_label_sets(evaluate):
    rng = np.random.default_rng(2)
    truth = rng.random((120, 5)) < [0.5, 0.3, 0.2, 0.1, 0]
    found = (truth ^ (rng.random((120, 5)) < 0.15)) & [True, True, True, False, True]
    heads, lines = ([",".join(map(str, y)) for y in as_lists(on)] for on in (truth, found))
    assert evaluate(heads, [line or "-" for line in lines]) == pytest.approx(
        {
            "hamming_loss": metrics.hamming_loss(truth, found),
            "subset_accuracy": metrics.accuracy_score(truth, found),
            "micro_f1": metrics.f1_score(truth, found, average="micro"),
            "macro_f1": metrics.f1_score(truth, found, average="macro"),
            "example_f1": metrics.f1_score(truth, found, average="samples", zero_division=1),
        }
    )
