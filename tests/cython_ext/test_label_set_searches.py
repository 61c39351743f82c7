"""The searches over sets of labels against enumeration. Small whole numbers provoke ties."""

import numpy as np
import pytest

from support import measures
from support.reference import RULES, all_constraints
from support.vectors import assert_most_violated, rows_of
from svmstruct_py import Violation
from svmstruct_py.cython_ext.inference.label_set.forest import Forest
from svmstruct_py.cython_ext.inference.label_set.oracle import LabelSetOracle, LabelSets
from svmstruct_py.cython_ext.inference.label_set.subsets import Subsets

SHAPES = ["all", "tree", "forest", "none"]


def random_search(rng, shape, n_labels):
    if shape == "all":
        return Subsets(n_labels)
    order, kept = rng.permutation(n_labels), {"tree": 1, "forest": 0.6, "none": 0}[shape]
    edges = [(order[k], rng.choice(order[k + 1 :])) for k in range(n_labels - 1)]
    edges = [edge for edge in edges if rng.random() < kept]
    return Forest(n_labels, np.array(edges, np.int32).reshape(-1, 2))


def random_cases(shape, f1=False):
    rng = np.random.default_rng(SHAPES.index(shape))
    for n_labels in (1, 2, 4, 7):
        search, x = random_search(rng, shape, n_labels), rng.integers(-1, 3, (5, 2))
        sets, model = (
            LabelSets(rows_of(x), 2, search),
            measures.LabelSets(n_labels, search.edges, f1),
        )
        weights = [scale * rng.integers(-2, 3, sets.size_psi) for scale in (0.0, 1 / 16, 0.25, 1.0)]
        yield rng, sets, model, measures.with_bias(x, 2), weights


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("f1", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_search_equals_enumeration(shape, f1, rule):
    for rng, sets, model, x, weights in random_cases(shape, f1):
        truth = rng.random((len(x), model.n_labels)) < np.linspace(0, 1, len(x))[:, None]
        oracle = LabelSetOracle(sets, truth, f1, Violation(*rule))
        for i, y in enumerate(truth.astype(int)):
            constraints = all_constraints(model, [(x[i], y)], *rule)
            for w in (*weights, weights[1] + model.psi(x[i], y - 0.5) / 8):
                assert_most_violated(oracle, i, w, constraints)


@pytest.mark.parametrize("shape", SHAPES)
def test_prediction_is_a_best_set_and_scores_each_label_by_what_it_adds(shape):
    for _, sets, model, x, weights in random_cases(shape):
        for w in weights:
            for row, on, added in zip(x, *sets.predict(w), strict=True):
                scores = {y: w @ model.psi(row, y) for y in model.outputs(row)}
                assert scores[tuple(on)] == max(scores.values())
                flips = np.eye(model.n_labels, dtype=bool)
                assert list(added) == [
                    scores[tuple(on | k)] - scores[tuple(on & ~k)] for k in flips
                ]
                assert (added[on] > 0).all()
