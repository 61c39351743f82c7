"""The estimator for graphs."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV

from support.graphs import all_scores, blobs, random_edges, score
from svmstruct_py import learn
from svmstruct_py.estimators import GraphTagger

# As strings, these are in another order than in a model.
CLASSES = np.array(["10", "9", "8"])


def triples(n_labels, forest=False):
    rng = np.random.default_rng(0)
    y = [rng.permutation(np.arange(6) % n_labels) for _ in range(6)]
    edges = [random_edges(rng, 6, 9, forest) for _ in y]
    X = [
        (rng.normal(size=(6, 3)) + np.eye(3)[own], pairs, rng.normal(size=(len(pairs), 2)) + 3)
        for own, pairs in zip(y, edges, strict=True)
    ]
    return X, [CLASSES[own] for own in y]


@pytest.mark.parametrize("direction", ["directed", "symmetric"])
@pytest.mark.parametrize("n_labels", [2, 3])
def test_predictions_are_the_best_under_the_attributes(n_labels, direction):
    X, y = triples(n_labels)
    tagger = pickle.loads(pickle.dumps(GraphTagger(direction=direction).fit(X, y)))
    for (nodes, edges, features), found in zip(X, tagger.predict(X), strict=True):
        unary = nodes @ tagger.coef_.T + tagger.intercept_
        tables = np.tensordot(features, tagger.edge_coef_, 1) + tagger.edge_intercept_
        own = score(unary, edges, tables, np.searchsorted(tagger.classes_, found))
        assert own == pytest.approx(all_scores(unary, edges, tables)[1].max())


def test_it_is_the_commands_objective_with_weights_and_sparse_features():
    X, y = triples(3)
    options = {"gap": 1e-4, "direction": "directed"}
    expected = learn(
        list(zip(X + X[:1], y + y[:1], strict=True)), "graph", c=2, class_weights="9:3", **options
    )
    X = [(sparse.csr_array(nodes), edges.tolist(), features) for nodes, edges, features in X]
    tagger = GraphTagger(C=2, class_weight={"9": 3}, **options).fit(X, y, [2, 1, 1, 1, 1, 1])
    assert tagger.certificate_.primal == pytest.approx(expected.certificate.primal, rel=2e-4)


def test_grids_keep_their_shape_in_a_search():
    X, y = blobs(np.random.default_rng(0), 12, 8, noise=0.6)
    search = GridSearchCV(GraphTagger(), {"C": [0.01, 3]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.9
    assert search.best_estimator_.certificate_.kind == "exact"
    assert np.shape(search.predict(X)) == y.shape


def test_probabilities_on_forests_follow_the_classes():
    X, y = triples(3, forest=True)
    tagger = GraphTagger(method="crf").fit(X, y)
    shares, by_name = tagger.predict_proba(X)[0], tagger.model_.marginals(X[:1])[0]
    assert shares.tolist() == [[row[name] for name in tagger.classes_] for row in by_name]
    assert not hasattr(GraphTagger(), "predict_proba")


def test_bad_data_is_a_value_error():
    X, y = triples(2)
    with pytest.raises(ValueError, match="labels for 5 of 6 graphs"):
        GraphTagger().fit(X, y[1:])
    with pytest.raises(ValueError, match="no class in y"):
        GraphTagger(class_weight={9: 2}).fit(X, y)
    with pytest.raises(ValueError, match="for the nodes, the vectors have length 4"):
        GraphTagger().fit(X, y).predict([(np.ones((6, 4)), *X[0][1:])])
