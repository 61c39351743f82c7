"""The estimators of matrices, against scikit-learn's optima under the manual's scaling of C."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, make_classification, make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC, LinearSVC

from svmstruct_py import learn, load
from svmstruct_py.estimators import BinaryClassifier, MulticlassClassifier, MultilabelClassifier

N = 90
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, N)
TIGHT = {"tol": 1e-9, "max_iter": 10**6}


def classes(n_classes, **options):
    """The third column is empty, and the others are off centre."""
    X, y = make_classification(
        N, 6, n_informative=4, n_classes=n_classes, random_state=1, **options
    )
    return np.insert(X + 1, 2, 0, axis=1), y


def assert_same_weights(ours, peer):
    assert ours.coef_ == pytest.approx(peer.coef_, abs=2e-3)
    assert ours.intercept_ == pytest.approx(peer.intercept_, abs=2e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_free_bias_is_svc(kernel):
    X, y = classes(2)
    options = {"kernel": kernel, "gamma": 0.1, "class_weight": {0: 1, 1: 2}}
    total = WEIGHTS @ (1 + y)
    ours = BinaryClassifier(C=0.5 * total / 100, bias="free", gap=1e-9, **options)
    peer = SVC(C=0.5, tol=1e-8, **options).fit(X, y, WEIGHTS)
    found = ours.fit(X, y, WEIGHTS).decision_function(X)
    assert found == pytest.approx(peer.decision_function(X), abs=5e-3)


def test_a_regularised_bias_is_linear_svc():
    X, y = classes(2)
    ours = BinaryClassifier(C=0.5 * N / 100, bias_value=3, gap=1e-9, class_weight="balanced")
    peer = LinearSVC(C=0.5, loss="hinge", intercept_scaling=3, class_weight="balanced", **TIGHT)
    assert_same_weights(ours.fit(X, y), peer.fit(X, y))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("bias", [{"bias_value": 2}, {"bias": "none"}])
def test_multiclass_is_crammer_singer_with_a_margin_of_100(n_classes, bias):
    X, y = classes(n_classes)
    ours = MulticlassClassifier(C=0.1 * 100 * N, gap=1e-9, **bias).fit(X, y)
    intercept = {"fit_intercept": "bias_value" in bias, "intercept_scaling": 2}
    peer = LinearSVC(C=0.1, multi_class="crammer_singer", **intercept, **TIGHT).fit(X, y)
    assert ours.coef_ / 100 == pytest.approx(peer.coef_, abs=2e-3)
    assert ours.intercept_ / 100 == pytest.approx(peer.intercept_, abs=2e-3)
    assert ours.decision_function(X) == pytest.approx(
        (X @ ours.coef_.T + ours.intercept_).squeeze()
    )


@pytest.mark.parametrize(("kind", "n_classes"), [(BinaryClassifier, 2), (MulticlassClassifier, 3)])
def test_probabilities_are_logistic_regression_and_naive_bayes(kind, n_classes):
    X, y = classes(n_classes)
    ours = kind(method="crf", C=WEIGHTS.sum(), bias="none", gap=1e-10).fit(X, y, WEIGHTS)
    peer = LogisticRegression(fit_intercept=False, **TIGHT).fit(X, y, WEIGHTS)
    assert ours.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-4)
    counts = np.abs(np.delete(X, 2, axis=1))
    ours, peer = (
        each.fit(counts, y, WEIGHTS) for each in (kind(method="generative"), MultinomialNB())
    )
    assert ours.predict_proba(counts) == pytest.approx(peer.predict_proba(counts))
    assert ours.C_ is None
    for bare in (kind(calibration_folds=0), kind(method="perceptron")):
        assert not hasattr(bare, "predict_proba")


def test_labels_without_pairs_are_separate_svms():
    X, y = make_multilabel_classification(N, 8, n_classes=3, random_state=0)
    ours = MultilabelClassifier(C=0.01 * N, pairs="none", bias_value=2, gap=1e-9).fit(X, y)
    for label in range(3):
        peer = LinearSVC(C=0.01, loss="hinge", intercept_scaling=2, **TIGHT).fit(X, y[:, label])
        assert ours.coef_[label] == pytest.approx(peer.coef_[0], abs=2e-3)
        assert ours.intercept_[label] == pytest.approx(peer.intercept_[0], abs=2e-3)


@pytest.mark.parametrize("pairs", ["all", "tree"])
def test_label_sets_follow_from_the_weights_by_enumeration(pairs):
    X, y = make_multilabel_classification(N, 8, n_classes=4, random_state=0)
    y = np.insert(y, 1, 0, axis=1)
    ours = MultilabelClassifier(method="crf", pairs=pairs).fit(X, sparse.csr_array(y))
    sets = np.array([each for each in np.ndindex(*[2] * 5) if not each[1]])
    scores = (X @ ours.coef_.T + ours.intercept_) @ sets.T
    scores += np.einsum("sa,ab,sb->s", sets, ours.pair_coef_, sets) / 2
    assert np.array_equal(ours.predict(X), sets[scores.argmax(axis=1)])
    shares = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    assert ours.predict_proba(X) == pytest.approx(shares @ sets)
    assert np.array_equal(ours.decision_function(X) > 0, ours.predict(X))


def test_the_measure_is_about_pos_label():
    X, y = classes(2, weights=[0.85], class_sep=0.3)
    plain = BinaryClassifier(loss="f1").fit(X, y)
    flipped = BinaryClassifier(loss="f1", pos_label="a").fit(X, np.array(["b", "a"])[y])
    assert flipped.decision_function(X) == pytest.approx(-plain.decision_function(X))
    assert flipped.decision_function(X) == pytest.approx(X @ flipped.coef_[0] + flipped.intercept_)
    assert f1_score(y, plain.predict(X)) > f1_score(y, BinaryClassifier().fit(X, y).predict(X))


@pytest.mark.parametrize(
    "names",
    [
        ["9", "10", "-1"],
        ["1", "1.0", "+1"],
        ["é", "e\u0301", ""],
        [3.0, -1.0, 2.0],
        [True, False],
        ["10", "9"],
        ["1", "01"],
    ],
)
def test_any_classes_learn_alike(names):
    X, y = classes(len(names))
    for kind in [MulticlassClassifier, BinaryClassifier][: 4 - len(names)]:
        plain, named = (kind(method="crf", gap=1e-9).fit(X, t) for t in (y, np.array(names)[y]))
        assert named.predict(X).tolist() == [names[code] for code in plain.predict(X)]
        expected = plain.predict_proba(X)[:, np.argsort(names)]
        assert named.predict_proba(X) == pytest.approx(expected, abs=1e-3)


def test_every_form_of_a_matrix_gives_the_commands_model(write):
    X, y = classes(2)
    X = np.round(X * 4) / 4
    dump_svmlight_file(X, y, "train.dat", zero_based=False)
    expected = learn("train.dat").w
    rows = sparse.csr_array(X)
    halves = sparse.csr_array((rows.data.repeat(2) / 2, rows.indices.repeat(2), 2 * rows.indptr))
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    for form in (X, X.tolist(), np.asfortranarray(X, "f4"), sparse.coo_matrix(X), halves, frame):
        assert np.array_equal(BinaryClassifier(bias_value=1).fit(form, y).model_.w, expected)
    assert halves.nnz == 2 * rows.nnz


@pytest.mark.parametrize("scale", [1 / 1024, 1024])
def test_the_defaults_follow_the_units(scale):
    X, y = classes(2)
    first, second = (BinaryClassifier(gap=1e-6).fit(X * s, y) for s in (1, scale))
    assert second.decision_function(X * scale) == pytest.approx(
        first.decision_function(X), abs=0.05
    )


def test_features_that_all_have_one_value_keep_it():
    X = 3 * np.eye(2)
    ours = BinaryClassifier(C=np.inf, bias="none", gap=1e-6).fit(X, [0, 1])
    assert ours.coef_[0] == pytest.approx([-1 / 3, 1 / 3], abs=1e-3)


def test_the_model_keeps_the_intercept_for_the_command(cli):
    X, y = classes(3)
    ours = MulticlassClassifier().fit(X, y)
    assert ours.intercept_.all()
    ours.model_.save("model")
    dump_svmlight_file(X, y, "test.dat", zero_based=False)
    lines = np.loadtxt(cli("classify", "test.dat", "model").stdout.splitlines())
    assert lines[:, 1:] == pytest.approx(ours.decision_function(X), rel=1e-4)
    assert load("model").predict(X) == ours.predict(X).tolist()
