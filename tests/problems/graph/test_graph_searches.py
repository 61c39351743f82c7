"""Each inference on graphs against enumeration, HiGHS and SciPy's maximum flow."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow
from scipy.special import softmax

from support.graphs import all_scores, grid_edges, random_edges, relaxed_optimum, score
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.inference.graph.graphs import Graphs
from svmstruct_py.cython_ext.inference.graph.likelihood import ForestLikelihood
from svmstruct_py.cython_ext.inference.graph.oracle import GraphOracle
from svmstruct_py.cython_ext.inference.graph.topology import Topology


def identity(n):
    return FeatureRows(np.arange(n + 1), np.arange(n, dtype=np.int32), None, n)


def bound(n, n_labels, edges):
    """Return one graph whose w is its unary scores and then its edges' tables."""
    order = np.lexsort((edges.max(axis=1), edges.min(axis=1))).astype(np.int32)
    columns = np.arange(n_labels**2, dtype=np.int32).reshape(n_labels, n_labels, 1)
    topology = Topology(np.array([0, n]), edges[order])
    return Graphs(
        topology, identity(n), identity(len(edges)), order, columns, np.ones(columns.shape)
    )


def predicted(unary, edges, tables):
    labels = np.zeros(len(unary), np.int32)
    bound(*unary.shape, edges).predict(np.array([0]), np.append(unary, tables), labels)
    return labels


def random_scores(rng, n, n_labels, n_edges, ties):
    """Small integers provoke ties."""
    shapes = (n, n_labels), (n_edges, n_labels, n_labels)
    return [rng.integers(-2, 3, each) * 1.0 if ties else rng.normal(size=each) for each in shapes]


def attractive(tables):
    repels = tables[:, 0, 0] + tables[:, 1, 1] < tables[:, 0, 1] + tables[:, 1, 0]
    return np.where(repels[:, None, None], -tables, tables)


def small_graphs(kind):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        n_labels = 2 if kind in ("cut", "two") else 3 + seed % 2
        n = int(rng.integers(2, 11 if n_labels == 2 else 7))
        edges = random_edges(rng, n, rng.integers(1, 3 * n), kind == "forest")
        if seed % 3 == 0:  # parallel edges make no cycle
            edges = np.vstack([edges, edges[:2, ::-1], edges[:1]])
        unary, tables = random_scores(rng, n, n_labels, len(edges), seed % 4 < 2)
        yield rng, unary, edges, attractive(tables) if kind == "cut" else tables


def augmented(rng, unary, edges, tables, relaxed=True):
    """Return an oracle under random losses, the scores with those, and the truth's score."""
    n, n_labels = unary.shape
    truth = rng.integers(n_labels, size=n).astype(np.int32)
    losses = rng.integers(1, 4, (n_labels, n_labels)) * (1 - np.eye(n_labels))
    oracle = GraphOracle(bound(n, n_labels, edges), truth, losses, relaxed)
    return oracle, unary + losses[truth], score(unary, edges, tables, truth)


@pytest.mark.parametrize("kind", ["forest", "cut", "two", "many"])
def test_a_prediction_is_the_best_labelling(kind):
    for _, *graph in small_graphs(kind):
        assert score(*graph, predicted(*graph)) == pytest.approx(all_scores(*graph)[1].max())


@pytest.mark.parametrize(
    ("kind", "relaxed"), [("forest", True), ("cut", True), ("two", False), ("many", False)]
)
def test_an_exact_oracle_finds_the_most_violated_labelling(kind, relaxed):
    for rng, unary, edges, tables in small_graphs(kind):
        oracle, with_loss, true_score = augmented(rng, unary, edges, tables, relaxed)
        for factor in (1, 0.3, 3):  # each search starts from the last one's flow
            w = factor * np.append(unary, tables)
            indices, values, loss, violation = oracle.most_violated(0, w)
            best = all_scores(with_loss + (factor - 1) * unary, edges, factor * tables)[1].max()
            assert violation == pytest.approx(best - factor * true_score, abs=1e-9)
            assert loss - values @ w[indices] == pytest.approx(violation, abs=1e-9)


@pytest.mark.parametrize("n_labels", [2, 3, 6])
def test_the_relaxed_oracle_closes_in_on_highs_from_both_sides(n_labels):
    n_fractional = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        edges = grid_edges(4, 4) if seed % 2 else random_edges(rng, 16, 26)
        unary, tables = random_scores(rng, 16, n_labels, len(edges), seed % 4 < 2)
        oracle, with_loss, true_score = augmented(rng, unary, edges, tables := 3 * tables)
        optimum, w = (
            relaxed_optimum(with_loss, edges, tables) - true_score,
            np.append(unary, tables),
        )
        oracle.most_violated(0, -w)
        for _ in range(1 if n_labels == 2 else 400):
            indices, values, loss, violation = oracle.most_violated(0, w)
            reached = loss - values @ w[indices]
            assert reached - 1e-8 <= optimum <= violation + 1e-8
            if violation - reached < 1e-6:
                break
        assert (reached, violation) == pytest.approx((optimum, optimum), abs=1e-6)
        n_fractional += not np.allclose(values, values.round())
    assert n_fractional


def test_the_minimum_cut_of_a_large_grid_is_scipys():
    rng, edges, n = np.random.default_rng(0), grid_edges(60, 60), 3600
    gains, strengths = rng.integers(-9, 10, n), rng.integers(0, 12, len(edges))
    unary, tables = np.outer(gains, [0.0, 1]), -np.multiply.outer(strengths, 1 - np.eye(2))
    tails = np.concatenate([*edges.T, np.where(gains > 0, n, range(n))])
    heads = np.concatenate([*edges.T[::-1], np.where(gains > 0, range(n), n + 1)])
    room = np.concatenate([strengths, strengths, abs(gains)]).astype(np.int32)
    ends = tails.astype(np.int32), heads.astype(np.int32)
    flow = maximum_flow(sparse.csr_array((room, ends), (n + 2, n + 2)), n, n + 1).flow_value
    found = predicted(unary, edges, tables)
    assert score(unary, edges, tables, found) == gains.clip(0).sum() - flow


def test_marginals_on_forests_are_those_of_all_labellings():
    for _, unary, edges, tables in small_graphs("forest"):
        (n, n_labels), (labels, scores) = unary.shape, all_scores(unary, edges, 40 * tables)
        likelihood = ForestLikelihood(bound(n, n_labels, edges), np.zeros(n, np.int32))
        expected = np.einsum("y,ynl->nl", softmax(scores), np.eye(n_labels)[labels])
        assert likelihood.marginals(np.append(unary, 40 * tables)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "edges", [[(0, 0)], [(0, 2)], [(0, 4)], [(-1, 0)], [(2, 3), (0, 1)], [(2, 3), (4, 5)]]
)
def test_a_topology_refuses_edges_that_would_lead_astray(edges):
    with pytest.raises(ValueError, match="must ascend"):
        Topology(np.array([0, 2, 4]), np.array(edges))


def test_only_graphs_with_a_cycle_have_a_core():
    chain = list(pairwise(range(4)))
    edges = [*chain, (4, 5), (5, 4), (6, 7), (6, 8), (7, 8), (8, 9)]
    assert Topology(np.array([0, 4, 6, 10, 11]), np.array(edges)).cyclic.tolist() == [0, 0, 1, 0]
