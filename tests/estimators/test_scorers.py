"""The estimators for regression and ranking."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.svm import SVR, LinearSVC
from sklearn.utils import estimator_checks

from svmstruct_py.estimators import Ranker, Regressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks([Regressor(max_iter=30), Ranker(max_iter=30)])
def test_checks(estimator, check):
    if "equivalence" in check.func.__name__:
        estimator = type(estimator)(C=1, gap=1e-14)
    check(estimator)


@pytest.fixture
def graded():
    """The queries' rows are mixed, and each query has a level of its own."""
    rng = np.random.default_rng(0)
    x, qid = rng.normal(size=(120, 3)), rng.permutation(120) % 12
    y = np.digitize(x @ [1, -1, 0] + rng.normal(size=120) / 2, [0, 1])
    return x + qid[:, None], y, qid


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_regressor_is_svr(kernel, graded):
    x, y, _ = graded
    weights, shared = np.arange(120) % 3 + 1.0, {"kernel": kernel, "gamma": 0.1}
    ours = Regressor(C=0.5 * weights.sum(), tube=0.2, gap=1e-8, **shared).fit(x, y, weights)
    peer = SVR(C=0.5, epsilon=0.2, tol=1e-6, **shared).fit(x, y, weights)
    assert ours.predict(x) == pytest.approx(peer.predict(x), abs=2e-3)
    if kernel == "linear":
        assert x @ ours.coef_ + ours.intercept_ == pytest.approx(ours.predict(x))


def test_the_ranker_is_an_svm_on_the_weighted_pairs(graded):
    x, y, qid = graded
    weights = np.arange(120) % 3 + 1.0
    better, worse = np.nonzero(np.greater.outer(y, y) & np.equal.outer(qid, qid))
    signs = np.where(np.arange(len(better)) % 2, 1, -1)
    peer = LinearSVC(C=0.01, loss="hinge", fit_intercept=False, tol=1e-8, max_iter=10**5)
    peer.fit((x[better] - x[worse]) * signs[:, None], signs, weights[better] * weights[worse])
    ours = Ranker(C=0.12, gap=1e-9).fit(x, y, qid, weights)
    assert ours.coef_ == pytest.approx(peer.coef_[0], abs=1e-3)
    assert np.array_equal(pickle.loads(pickle.dumps(ours)).predict(x), ours.predict(x))


def test_queries_reach_fit_and_score_in_a_search(graded):
    x, y, qid = graded
    ranker, folds = Ranker(loss="ndcg", k=3), GroupKFold(2)
    scores = ranker.fit(x, y, qid).predict(x)
    expected = np.mean([ndcg_score([y[qid == q]], [scores[qid == q]], k=3) for q in range(12)])
    assert ranker.score(x, y, qid) == pytest.approx(expected)
    assert expected > 0.85
    with pytest.raises(ValueError, match="score needs it too"):
        ranker.score(x, y)
    with pytest.raises(ValueError, match="missing"):
        ranker.score(x, y, np.where(qid, qid, np.nan))

    frame = pd.DataFrame(x, columns=list("abc")).assign(qid=[f"q{q}" for q in qid])
    by_column = cross_val_score(ranker, frame, y, groups=qid, cv=folds)
    with config_context(enable_metadata_routing=True):
        ranker.set_fit_request(qid=True).set_score_request(qid=True)
        routed = cross_val_score(ranker, x, y, cv=folds, params={"qid": qid, "groups": qid})
    assert by_column == pytest.approx(routed)
