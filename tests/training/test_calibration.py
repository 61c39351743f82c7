"""An SVM's probabilities: against the true ones, against scikit-learn, and in every front."""

import logging
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from support.vectors import svmlight
from svmstruct_py import UsageError, learn, load
from svmstruct_py.core.calibration import Calibration, Scored
from svmstruct_py.estimators import BinaryClassifier, MulticlassClassifier, MultilabelClassifier


def drawn(n, offsets, n_features=4):
    """Return inputs, their classes, and the chances that those were drawn with."""
    rng = np.random.default_rng(n)
    x = rng.normal(size=(n, n_features)).round(2)
    chances = softmax(1.5 * x[:, : len(offsets)] + offsets, axis=1)
    return x, (rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1), chances


def test_the_fit_is_a_weighted_logistic_regression():
    rng = np.random.default_rng(0)
    scores, weights = rng.normal(size=(5000, 1)), rng.integers(1, 4, (5000, 1)) * 1.0
    truth = rng.random((5000, 1)) < expit(2 * scores - 1)
    found = Calibration.of(Scored(scores, truth, weights), truth.mean(axis=0), False)
    peer = LogisticRegression(C=np.inf).fit(scores, truth[:, 0], weights[:, 0])
    expected = [peer.coef_[0, 0], peer.intercept_[0]]
    assert [found.slope, found.offsets[0]] == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("sign", [1, 0, -1])
def test_separable_constant_or_reversed_scores_stay_finite_and_in_order(sign):
    truth = np.arange(20)[:, None] % 2 == 0
    held_out = Scored(sign * (2.0 * truth - 1), truth, np.ones((20, 1)))
    low, high = Calibration.of(held_out, np.array([0.5]), False).chances(np.array([-1, 1]))
    assert [low, high] == pytest.approx([1 / 12, 11 / 12] if sign > 0 else [0.5, 0.5], abs=0.005)
    assert low < high


@pytest.mark.parametrize(
    ("estimator", "n", "offsets"),
    [
        (BinaryClassifier(), 4000, [0, -3]),
        (BinaryClassifier(C=0.01), 600, [0, 0]),
        (BinaryClassifier(loss="f1", pos_label=0), 1500, [-2, 0]),
        (BinaryClassifier(loss="roc-area", bias="none", calibration_folds=3), 600, [0, -2]),
        (BinaryClassifier(kernel="rbf", gamma=0.05), 1000, [0, 0]),
        (MulticlassClassifier(), 3000, [0, 1, -1]),
    ],
)
def test_probabilities_come_near_the_true_ones(estimator, n, offsets):
    estimator.fit(*drawn(n, offsets)[:2])
    x, y, chances = drawn(2001, offsets)
    assert log_loss(y, estimator.predict_proba(x)) < 1.07 * log_loss(y, chances)


def test_a_matrix_and_a_function_calibrate_as_their_kernel():
    x, y, _ = drawn(80, [0, 0])
    expected = BinaryClassifier(C=1, kernel="rbf", gamma=0.25).fit(x, y).predict_proba(x)
    for kernel, inputs in ((rbf_kernel, x), ("precomputed", rbf_kernel(x))):
        found = BinaryClassifier(C=1, kernel=kernel).fit(inputs, y).predict_proba(inputs)
        assert found == pytest.approx(expected, abs=0.03)


def test_scores_that_overfit_are_not_trusted():
    """The training rows are separable, so their own scores would promise certainty."""
    estimator = BinaryClassifier(C=1e4).fit(*drawn(120, [0, 0], 150)[:2])
    x, y, _ = drawn(1000, [0, 0], 150)
    found = estimator.predict_proba(x)
    assert abs(found.max(axis=1).mean() - estimator.score(x, y)) < 0.08


def test_each_label_of_a_set_has_its_own_chance():
    rng = np.random.default_rng(0)
    chances = expit(2 * (x := rng.normal(size=(3000, 3))) + np.array([0, -2, -4]))
    y = np.column_stack([rng.random(x.shape) < chances, np.arange(3000) == 1499])
    found = MultilabelClassifier().fit(x[:1500], y[:1500]).predict_proba(x[1500:])
    assert np.abs(found[:, :3] - chances[1500:]).mean() < 0.07
    # No held-out score has the last label, so its offset is extrapolated, and varies with the seed.
    assert found[:, 3].mean() < min(0.06, found[:, 2].mean())


@pytest.mark.parametrize(("problem", "offsets"), [("binary", [0, -2]), ("multiclass", [0, 1, -1])])
def test_the_file_and_python_agree_and_the_weights_stay(problem, offsets, cli, write, caplog):
    x, y, _ = drawn(200, offsets)
    cli("learn", write("train", svmlight(y, x)), "model")
    cli("classify", "--marginals", "--decode", "least-loss", "train", "model", "found")
    found, model = np.loadtxt("found"), load("model")
    assert (found[:, 0] == found[:, 1:].argmax(axis=1)).all()
    assert model.training["calibration"] == {"folds": 2, "trained_on": 100, "held_out": 200}
    for rows in (x[:1], x):
        own = [list(each.values()) for each in model.marginals(rows)]
        assert np.array(own) == pytest.approx(found[: len(rows), 1:], abs=1e-7)
    caplog.clear()
    with caplog.at_level(logging.INFO):
        learn("train", problem, calibration_folds=3)
    assert sum("Data:" in record.getMessage() for record in caplog.records) == 1
    bare = learn("train", problem, calibration_folds=0)
    assert np.array_equal(bare.w, model.w)
    with pytest.raises(UsageError, match="needs probabilities"):
        bare.marginals(x)


def test_lone_and_weightless_classes_under_a_cost_matrix(write):
    x, y, _ = drawn(60, [0, 0])
    heads = [*y[:-3], "2", "3 cost:0", "3 cost:0"]
    write("costs", "0 1 2 3\n1 0 2 3\n1 2 0 3\n1 2 3 0\n")
    model = learn(write("train", svmlight(heads, x)), "multiclass", cost_matrix="costs")
    found = np.array([list(each.values()) for each in model.marginals(x)])
    assert found.sum(axis=1) == pytest.approx(np.ones(60))
    assert found[:, :2].sum(axis=1).mean() > 0.8


@pytest.mark.parametrize("text", ["1 1:1\n-1 1:-1\n", "1 1:1\n1 1:2\n1 1:3\n"])
def test_with_nothing_to_hold_out_there_are_no_probabilities(text, write):
    assert not learn(write("train", text), "binary").has_probabilities


@pytest.mark.parametrize(
    ("flags", "message"),
    [("1", "2 or more"), ("3 --method crf", "no effect"), ("3 --workers 2", "one process")],
)
def test_folds_that_cannot_be_had_are_refused(flags, message, cli, write):
    write("train", "1 1:1\n-1 1:-1\n")
    said = cli("learn", "--calibration-folds", *flags.split(), "train", "model", status=2).stderr
    assert message in said
    assert not Path("model").exists()
