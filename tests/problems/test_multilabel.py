"""Label sets: the joint optimum, the choice of pairs, and labels trained apart."""

import itertools
import math

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score

from support import reference
from support.measures import LabelSets, as_lists, random_label_sets, with_bias
from support.optima import SETTINGS, assert_optimal, train
from svmstruct_py import NotSeparableError, learn, load


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
@pytest.mark.parametrize("loss", ["hamming", "f1"])
@pytest.mark.parametrize(("pairs", "n_pairs"), [("all", 3), ("tree", 2), ("none", 0)])
def test_the_joint_optimum(pairs, n_pairs, loss, solver, rule):
    x, on = random_label_sets(np.random.default_rng(0), 12)
    options = {"c": 8, "loss": loss, "pairs": pairs, "bias_value": 2}
    model = train(zip(x, as_lists(on), strict=True), "multilabel", solver, rule, **options)
    edges = model.problem.search.edges
    assert len(set(map(frozenset, edges))) == n_pairs
    examples = zip(with_bias(x, 2), on, strict=True)
    constraints = reference.all_constraints(LabelSets(3, edges, loss == "f1"), examples, *rule)
    assert_optimal(model, constraints, 8 / 12, rule[1])


def test_many_labels_get_the_tree_with_the_most_mutual_information(tmp_path):
    x, on = random_label_sets(np.random.default_rng(1), 60, 17)
    model = learn(zip(x, as_lists(on), strict=True), "multilabel")
    information = np.zeros((17, 17))
    for a, b in itertools.combinations(range(17), 2):
        information[a, b] = information[b, a] = 1 + mutual_info_score(on[:, a], on[:, b])
    found = information[tuple(model.problem.search.edges.T)].sum()
    assert found == pytest.approx(-minimum_spanning_tree(-information).sum())
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(x) == model.predict(x)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_macro_f1_equals_a_binary_run_for_each_label(kernel, threads, tmp_path):
    x, on = random_label_sets(np.random.default_rng(2), 40)
    options = {"c": 0.5, "kernel": kernel, "threads": threads}
    examples = zip(x, as_lists(on), strict=True)
    learn(examples, "multilabel", loss="macro-f1", **options).save(tmp_path / "model")
    model = load(tmp_path / "model")
    apart = [learn(zip(x, y, strict=True), "binary", loss="f1", **options) for y in on.T.tolist()]
    assert model.certificates == {str(k): each.certificate for k, each in enumerate(apart)}
    assert model.certificate.primal == pytest.approx(sum(m.certificate.primal for m in apart))
    assert model.predict(-x) == as_lists(np.transpose([each.predict(-x) for each in apart]))


def test_macro_f1_names_the_label_that_is_not_separable():
    examples = [([1.0], ["a", "b"]), ([1.0], ["a"]), ([-1.0], [])]
    with pytest.raises(NotSeparableError, match="for the label b, the data is not separable"):
        learn(examples, "multilabel", loss="macro-f1", c=math.inf)
