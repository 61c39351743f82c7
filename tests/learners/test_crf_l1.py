"""The elastic net: both searches against a bounded solve over w's two signs, and scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from support import reference
from svmstruct_py import UsageError, learn
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.estimators import BinaryClassifier
from svmstruct_py.learners.crf import sdca
from svmstruct_py.learners.crf.penalty import Penalty
from svmstruct_py.learners.crf.posterior import NegativeLogPosterior
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.training.fitting import prepare


def sentences():
    """Features of all frequencies, so that some are damped, some dense and some rare."""
    rng = np.random.default_rng(0)
    words = [np.minimum(rng.zipf(1.3, rng.integers(1, 7)), 40) for _ in range(80)]
    return [
        ([{0: 1.0, int(k): 1 + k % 2} for k in x], (x + (rng.random(len(x)) < 0.2)) % 5)
        for x in words
    ]


def optimum(c, l1, l2):
    problem, purpose = SequenceProblem(support="seen"), Purpose(Capability.LIKELIHOOD)
    smooth = NegativeLogPosterior(prepare(problem, sentences(), purpose, Pool(1)), c, Pool(1))

    def objective(both):
        value, gradient = smooth(w := np.subtract(*np.split(both, 2)))
        value, gradient = value + (l2 - 1) * w @ w / 2, gradient + (l2 - 1) * w
        return value + l1 * both.sum(), np.append(gradient, -gradient) + l1

    start, options = np.zeros(2 * len(smooth.support.indices)), {"ftol": 1e-14, "gtol": 1e-9}
    return minimize(
        objective, start, jac=True, bounds=[(0, None)] * len(start), options=options
    ).fun


def run(**options):
    return learn(sentences(), "sequence", method="crf", c=80, support="seen", **options)


@pytest.fixture(params=[0, 10**6], ids=["dual ascent", "L-BFGS"])
def either_search(request, monkeypatch):
    monkeypatch.setattr(sdca, "FEWEST_EXAMPLES", request.param)
    monkeypatch.setattr(sdca, "FEWEST_PRODUCTS", 0)


@pytest.mark.parametrize(("l1", "l2"), [(0.5, 1), (0.3, 0.01), (0.5, 0), (0, 3), (0, 0.002)])
def test_the_bounds_are_true_and_meet(l1, l2, either_search):
    model, best = run(l1=l1, l2=l2, gap=1e-3, threads=1), optimum(80, l1, l2)
    found, w = model.certificate, model.w
    assert found.converged
    assert all(step.dual <= best * (1 + 1e-9) <= step.primal * (1 + 1e-7) for step in model.trace)
    penalty = l1 * np.abs(w).sum() + l2 * w @ w / 2
    assert penalty + 80 * found.mean_slack == pytest.approx(found.primal)
    assert (np.count_nonzero(w[-25:]) < 25) == bool(l1)


def test_neither_threads_nor_a_pause_change_the_model(monkeypatch, write):
    monkeypatch.setattr(sdca, "FEWEST_PRODUCTS", 0)
    options = {"l1": 0.3, "l2": 0.1, "gap": 1e-9}
    whole = run(threads=1, max_iterations=2, **options)
    run(threads=2, max_iterations=1, checkpoint="saved", **options)
    resumed = run(threads=3, max_iterations=2, checkpoint="saved", **options)
    assert (resumed.w.tolist(), resumed.certificate) == (whole.w.tolist(), whole.certificate)


@pytest.mark.parametrize("l2", [0, 0.5])
def test_logistic_regression_meets_the_conditions_for_an_optimum(l2):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 12))
    y = np.where(x[:, 0] - x[:, 1] + rng.normal(size=60) > 0, 1, -1)
    options = {"method": "crf", "c": 60, "l1": 4, "l2": l2, "bias": "none", "gap": 1e-8}
    model, w = learn(zip(x, y, strict=True), "binary", **options), np.zeros(12)
    w[model.problem.features.ids - 1] = model.w[:-1]
    slopes = l2 * w - (y / (1 + np.exp(y * (x @ w)))) @ x
    assert 2 <= np.count_nonzero(w) < 8
    assert slopes[w != 0] == pytest.approx(-4 * np.sign(w[w != 0]), abs=1e-3)
    assert np.abs(slopes[w == 0]).max() < 4


def test_the_estimator_has_the_weights_of_liblinear():
    rng = np.random.default_rng(0)
    y = (x := rng.normal(size=(60, 12)))[:, 0] - x[:, 1] + rng.normal(size=60) > 0
    ours = BinaryClassifier(method="crf", C=60 * 0.3, l1=1, l2=0, bias="none", gap=1e-7).fit(x, y)
    name = {"l1_ratio": 1} if LogisticRegression().l1_ratio is not None else {"penalty": "l1"}
    peer = LogisticRegression(C=0.3, solver="liblinear", fit_intercept=False, tol=1e-9, **name)
    assert ours.coef_ == pytest.approx(peer.fit(x, y).coef_, abs=1e-4)


@pytest.mark.parametrize("penalty", [Penalty(1, 0), Penalty(1, 0.01), Penalty(0.2, 2)], ids=str)
def test_a_bound_takes_the_best_share_of_its_plane(penalty):
    v, shares = np.random.default_rng(0).normal(size=50), np.linspace(0, 1, 10_001)
    excess = np.maximum(np.outer(shares, np.abs(v)) - penalty.l1, 0)
    best = (5 * shares - (excess**2).sum(axis=1) / (2 * penalty.l2 or 1e-30)).max()
    assert best <= penalty.bound(5, v) == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"method": "crf", "l2": 0}, "l2=0 needs l1"), ({"l1": 1}, "takes no l1")],
)
def test_a_penalty_that_cannot_be_is_refused(options, words):
    with pytest.raises(UsageError, match=words):
        learn(reference.random_classes(np.random.default_rng(0), 9), "multiclass", **options)
