"""The sequence estimator, against CRFsuite and enumeration."""

import numpy as np
import pandas as pd
import pycrfsuite
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from support import EXAMPLES
from svmstruct_py import learn
from svmstruct_py.estimators import SequenceTagger

TRAIN = EXAMPLES / "recipes/train.conll"


@pytest.fixture(scope="module")
def recipes():
    blocks = TRAIN.read_text().strip().split("\n\n")
    rows = [[line.split() for line in block.splitlines()] for block in blocks]
    return [[tuple(r[:-1]) for r in each] for each in rows], [
        [r[-1] for r in each] for each in rows
    ]


def as_dicts(sequences):
    def features(word, first):
        own = {"length": len(word) / 5, "ends": [word[-1:], word[-2:]]}
        return {"bias": 1.0, "word": word, "first": first, "own": own}

    return [[features(token[0], at == 0) for at, token in enumerate(each)] for each in sequences]


def chains(names):
    rng = np.random.default_rng(0)
    codes = (rng.integers(3, size=(30, 1)) + np.cumsum(rng.random((30, 4)) < 0.8, axis=1)) % 3
    return np.eye(3)[codes] + rng.normal(size=(30, 4, 3)), np.array(names)[codes]


def test_columns_give_the_commands_model(recipes):
    X, y = recipes
    expected = learn(TRAIN)
    for form in (X, list(map(pd.DataFrame, X)), pd.Series(list(map(np.array, X)))):
        tagger = SequenceTagger().fit(form, y)
        assert np.array_equal(tagger.model_.w, expected.w)
        assert tagger.predict(form) == expected.predict(X)
    assert not hasattr(tagger, "coef_")


def test_dicts_reach_crfsuites_optimum(recipes, tmp_path):
    X, y = as_dicts(recipes[0][:40]), recipes[1][:40]
    trainer, peer = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    for pair in zip(X, y, strict=True):
        trainer.append(*pair)
    everything = {"feature.possible_states": 1, "feature.possible_transitions": 1}
    trainer.set_params({"c2": 0.5, "epsilon": 1e-8, "delta": 1e-10, **everything})
    trainer.train(str(tmp_path / "peer"))
    peer.open(str(tmp_path / "peer"))
    ours = SequenceTagger(method="crf", C=len(X) / (2 * 0.5), gap=1e-9).fit(X, y)
    assert set(ours.vocabulary_) == set(peer.info().attributes)
    unseen = as_dicts(recipes[0][40:45])
    for x, marginals in zip(unseen, ours.predict_marginals(unseen), strict=True):
        peer.set(x)
        for at, found in enumerate(marginals):
            assert found == pytest.approx({k: peer.marginal(k, at) for k in found}, abs=1e-3)


@pytest.mark.parametrize("names", [["9", "10", "8"], [0.5, 0.25, 2], ["1", "+1", "1.0"]])
def test_vectors_follow_from_the_weights_by_enumeration(names):
    X, y = chains(names)
    tagger, paths = SequenceTagger().fit(X, y), np.array(list(np.ndindex(3, 3, 3, 3)))
    transitions = tagger.transition_coef_[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    for x, table, found in zip(X, tagger.decision_function(X), tagger.predict(X), strict=True):
        expected = x @ tagger.coef_.T + tagger.intercept_
        expected[[0, -1]] += tagger.boundary_coef_
        assert table == pytest.approx(expected)
        scores = table[range(4), paths].sum(axis=1) + transitions
        assert scores[(tagger.classes_[paths] == found).all(axis=1)] == pytest.approx(scores.max())
    assert tagger.score(X, y) == np.mean(np.array(tagger.predict(X)) == y) > 0.6
    for form in (X.tolist(), list(map(sparse.csr_array, X)), list(map(pd.DataFrame, X))):
        assert np.array_equal(SequenceTagger().fit(form, y).coef_, tagger.coef_)
    plain = SequenceTagger(scale="none").fit(X, y)
    assert plain.decision_function(X)[0] == pytest.approx(X[0] @ plain.coef_.T)
    assert (plain.intercept_.tolist(), plain.boundary_coef_.any()) == ([0, 0, 0], False)


def test_a_weight_is_a_repeat():
    (X, y), weights = chains([0, 1, 2]), np.arange(30) % 3
    weighted = SequenceTagger(C=5, gap=1e-8).fit(X, y, weights)
    repeated = SequenceTagger(C=5, gap=1e-8).fit(X.repeat(weights, 0), y.repeat(weights, 0))
    assert weighted.coef_ == pytest.approx(repeated.coef_, abs=1e-3)


def test_grid_search_over_a_pipeline(recipes):
    pipeline = make_pipeline(FunctionTransformer(as_dicts), SequenceTagger())
    search = GridSearchCV(pipeline, {"sequencetagger__C": [1e-3, None]}, cv=2).fit(*recipes)
    assert search.best_params_ == {"sequencetagger__C": None}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    ("a", "b"), [("a", "b"), ({"a"}, {"b", "c"}), ({1: 1}, {2: 1}), ([1, 0], [0, 1])]
)
@pytest.mark.parametrize("method", ["crf", "generative"])
def test_sequences_may_be_empty(a, b, method):
    tagger = SequenceTagger(method=method).fit([[], [a, b], [b, a]], [[], [0, 1], [1, 0]])
    assert tagger.predict([[], [a]]) == [[], [0]]
    assert (tagger.predict([]), tagger.predict([[]])) == ([], [[]])
    for find in (tagger.predict_proba, tagger.decision_function):
        assert [table.shape for table in find([[], [a]]) + find([[]])] == [(0, 2), (1, 2), (0, 2)]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["a b"], [["x", "y"]], "holds a str"),
        ([["a"]], [["x"], ["y"]], "1 sequence, but y has 2"),
        ([["a"], ["b"]], [["x"], ["x", "y"]], r"X\[1\] has 1 token, but y\[1\] has 2"),
        ([[]], [[]], "no tokens"),
        ([["a", "b"]], [["x", 1]], "have an order"),
        ([["a", "b"]], [[1, np.nan]], "NaN"),
        ([[["a"], ["b", "c"]]], [["x", "y"]], "as a set or a dict"),
        ([[{"a": None}]], [["x"]], "'a' has the value None"),
        ([[{"a": np.nan}]], [["x"]], "finite"),
        ([[{"a": 1}, "b"]], [["x", "y"]], "unlike 'b'"),
        ([[[1, 2]], [[1]]], [["x"], ["y"]], "of one length"),
        (np.eye(2), np.eye(2), "of one length"),
    ],
)
def test_bad_training_data(X, y, message):
    with pytest.raises(ValueError, match=message):
        SequenceTagger().fit(X, y)


def test_tokens_must_be_as_in_training():
    tagger = SequenceTagger().fit(*chains([0, 1, 2]))
    with pytest.raises(ValueError, match="in training they were vectors"):
        tagger.predict([["a"]])
    with pytest.raises(ValueError, match="4 features, but had 3"):
        tagger.predict([[[1, 2, 3, 4]]])
