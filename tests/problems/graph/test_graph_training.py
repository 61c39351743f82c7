"""Training on graphs: the objective against one exact solve, and what the data decides."""

import numpy as np
import pytest
from scipy.optimize import minimize

from support import reference
from support.graphs import Field, blobs, grid_edges, random_edges, relaxed_optimum, score
from svmstruct_py import InputError, UsageError, learn, load

C = 6.0


def examples(n_labels, n_edges, forest=False, n=4):
    rng = np.random.default_rng(1)
    found = []
    for _ in range(3):
        y, edges = rng.permutation(np.arange(n) % n_labels), random_edges(rng, n, n_edges, forest)
        nodes = rng.normal(size=(n, 2)).round(2) + np.eye(n_labels, 2)[y]
        found.append(((nodes, edges, rng.random((len(edges), 2)).round(2) + 0.1), y))
    return found


def assert_around(model, optimum, kind, gap=1e-5):
    found = model.certificate
    assert (found.kind, found.converged) == (kind, True)
    assert found.dual * (1 - 1e-7) <= optimum <= found.primal * (1 + 1e-7)
    assert found.primal - found.dual <= 1.001 * gap * found.primal


@pytest.mark.parametrize("direction", ["directed", "symmetric"])
@pytest.mark.parametrize("n_labels", [2, 3])
def test_the_objective_on_forests_is_that_of_full_tables(n_labels, direction):
    data, field = examples(n_labels, 3, forest=True), Field(n_labels, direction == "symmetric")
    constraints = reference.all_constraints(field, data)
    optimum = reference.primal(reference.solve(constraints, C / 3), constraints, C / 3)
    assert_around(learn(data, "graph", c=C, gap=1e-5, direction=direction), optimum, "exact")

    gains = [
        np.array([field.psi(x, z) - field.psi(x, y) for z in field.outputs(x)]) for x, y in data
    ]

    def posterior(w):
        values, slopes = zip(*(reference.log_partition(each, w) for each in gains), strict=True)
        return w @ w / 2 + C * np.mean(values), w + C * np.mean(slopes, axis=0)

    best = minimize(posterior, np.zeros(gains[0].shape[1]), jac=True, tol=1e-10).fun
    assert_around(
        learn(data, "graph", c=C, gap=1e-5, direction=direction, method="crf"), best, "exact"
    )


def test_the_pieces_of_a_long_tree_give_the_optimum_of_whole_cuts():
    rng, y = np.random.default_rng(0), np.arange(40) // 3 % 4
    edges = np.array([(max(k - rng.integers(1, 4), 0), k) for k in range(1, 40)])
    data = [((rng.normal(size=(40, 50)) * (rng.random((40, 50)) < 0.05), edges), y)]
    whole = learn(data, "graph", c=0.3, gap=1e-4, solver="1-slack").certificate
    pieces = learn(data, "graph", c=0.3, gap=1e-4, solver="n-slack").certificate
    assert whole.converged
    assert pieces.converged
    assert max(whole.dual, pieces.dual) <= min(whole.primal, pieces.primal)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize("direction", ["directed", "symmetric"])
def test_the_cut_gives_the_optimum_among_attractive_edges(direction, solver):
    data, field = examples(2, 8, n=5), Field(2, direction == "symmetric")
    for (_, edges, features), y in data:
        features[:, 1] += y[edges[:, 0]] != y[edges[:, 1]]
    constraints = reference.all_constraints(field, data)
    # Each edge feature's weight for agreement, as a slack too dear to use.
    attraction = np.kron(np.eye(3)[1:], [1, -1, -1, 1])
    bounded = constraints + [(3 + k, row, 0.0) for k, row in enumerate(attraction)]
    w, free = (
        reference.solve(bounded, np.array([C / 3] * 3 + [1e3] * 2)),
        reference.solve(constraints, C / 3),
    )
    assert (attraction @ free).min() < -0.01
    options = {"c": C, "gap": 1e-5, "direction": direction, "solver": solver}
    model = learn(data, "graph", inference="cut", **options)
    assert_around(model, reference.primal(w, constraints, C / 3), "exact")
    tables = model.problem.encoder.edge_tables(model.w)
    assert (tables.reshape(2, 4) @ [1, -1, -1, 1] >= -1e-15).all()


@pytest.mark.parametrize("solver", ["n-slack", pytest.param("1-slack", marks=pytest.mark.slow)])
@pytest.mark.parametrize("n_labels", [2, 3])
def test_a_relaxed_certificate_holds_against_highs_at_any_stop(n_labels, solver):
    data, options = examples(n_labels, 9, n=5), {"c": C, "solver": solver, "inference": "lp"}

    def primal(model):
        weights = model.w[: 2 * n_labels].reshape(2, -1)
        tables, slacks = model.problem.encoder.edge_tables(model.w), []
        for (nodes, edges, features), y in data:
            unary, own = nodes @ weights, np.tensordot(features, tables, 1)
            best = relaxed_optimum(unary + 1 - np.eye(n_labels)[y], edges, own)
            slacks.append(best - score(unary, edges, own, y))
        return model.w @ model.w / 2 + C * np.mean(slacks)

    final = learn(data, "graph", gap=1e-5, **options)
    assert_around(final, least := primal(final), "relaxed")
    for limit in (1, 3):
        early = learn(data, "graph", max_iterations=limit, **options)
        assert early.certificate.dual <= least
        assert primal(early) <= early.certificate.primal * (1 + 1e-9)


@pytest.mark.parametrize("text", ["balanced", "0:2,2:0.5", "2, 1, 0.5"])
def test_class_weights_and_costs_are_the_loss(text, write):
    data, costs = examples(3, 3, forest=True), np.array([[0, 1, 2], [3, 0, 1], [1, 0.5, 0]])
    weights = np.array([4 / 6, 4 / 3, 4 / 3] if text == "balanced" else [2, 1, 0.5])
    constraints = reference.all_constraints(Field(3, True, costs * weights[:, None]), data)
    path = write("costs", "0 1 2\n3 0 1\n1 0.5 0\n")
    options = {"class_weights": text, "cost_matrix": path, "direction": "symmetric"}
    optimum = reference.primal(reference.solve(constraints, C / 3), constraints, C / 3)
    assert_around(learn(data, "graph", c=C, gap=1e-5, **options), optimum, "exact")


@pytest.mark.parametrize("text", ["1,2", "7:1", "0:1,0:2", "0:-1", "heavy", "1,0:2,3"])
def test_bad_class_weights_are_refused(text):
    with pytest.raises(UsageError, match="class_weights"):
        learn(examples(3, 3), "graph", class_weights=text)


def chosen(X, y, **options):
    model = learn(list(zip(X, y, strict=True)), "graph", max_iterations=1, **options)
    return model.problem.inference, model.problem.encoder.is_directed


def test_the_labels_decide_the_direction_and_the_inference():
    rng, edges = np.random.default_rng(0), grid_edges(16, 16)
    X, y = blobs(rng, 4, 16)
    assert chosen(X, y) == ("cut", False)
    assert chosen(X[:, :1], y[:, :1]) == ("forest", False)
    assert chosen(*blobs(rng, 4, 16, 3)) == ("lp", False)
    assert chosen(X, [np.indices((16, 16)).sum(axis=0) % 2] * 4) == ("lp", False)
    assert chosen(X, [np.indices((16, 16))[1] % 3] * 4) == ("lp", True)

    stripes = [np.indices((16, 16))[1] % 2] * 4
    model = learn(list(zip(X, stripes, strict=True)), "graph")
    across, down = model.problem.encoder.edge_tables(model.w).reshape(2, 4) @ [1, -1, -1, 1]
    assert across < 0 < down

    def with_feature(if_same, if_other):
        same = (each.ravel()[edges[:, 0]] == each.ravel()[edges[:, 1]] for each in y)
        values = (np.where(own, if_same, if_other) + rng.random(len(edges)) for own in same)
        return [(x.reshape(-1, 2), edges, own[:, None]) for x, own in zip(X, values, strict=True)]

    assert chosen(with_feature(0.05, 0), y)[0] == "cut"
    for distance_or_signed_or_telling in ((0, 1), (-0.5, -0.5), (1, 0)):
        assert chosen(with_feature(*distance_or_signed_or_telling), y)[0] == "lp"


@pytest.mark.parametrize("method", ["svm", "perceptron"])
@pytest.mark.parametrize("n_labels", [2, 3])
def test_edges_beat_the_nodes_alone_and_threads_change_nothing(n_labels, method, write):
    X, y = blobs(np.random.default_rng(0), 40, 8, n_labels, noise=0.7)
    data = list(zip(X[:20], y[:20], strict=True))
    model = learn(data, "graph", method=method, threads=1)
    assert np.array_equal(model.w, learn(data, "graph", method=method, threads=2).w)
    model.save("model")
    found = np.reshape(load("model").predict(X[20:]), y[20:].shape)
    assert np.mean(found == y[20:]) > np.mean(X[20:].argmax(axis=-1) == y[20:]) + 0.1


def test_the_units_of_the_features_do_not_matter():
    data = examples(3, 8, n=6)
    other = [((1000 * x + 50, edges, features / 100), y) for (x, edges, features), y in data]
    models = [learn(each, "graph", gap=1e-4) for each in (data, other)]
    assert models[0].certificate.primal == pytest.approx(models[1].certificate.primal, rel=1e-3)
    assert models[0].w[:6] == pytest.approx(1000 * models[1].w[:6], abs=0.01)


def test_what_needs_forests_or_two_labels_says_so():
    with pytest.raises(UsageError, match="needs forests, but 3 of 3 graphs have a cycle"):
        learn(examples(3, 6), "graph", method="crf")
    model = learn(examples(3, 3, forest=True), "graph", method="crf")
    with pytest.raises(InputError, match="probabilities need forests"):
        model.marginals([examples(3, 6)[0][0]])
    with pytest.raises(UsageError, match="needs two labels"):
        learn(examples(3, 6), "graph", inference="cut")


NODES, PAIR = np.eye(2), [(0, 1)]


@pytest.mark.parametrize(
    ("x", "y", "fault"),
    [
        ((NODES, [(0, 2)]), [0, 1], "graph 1: edge 0 has the node 2, but the nodes are 0 to 1"),
        ((NODES, [(-1, 0)]), [0, 1], "edge 0 has the node -1"),
        ((NODES, [(0, 0.5)]), [0, 1], "not rows of two whole numbers"),
        ((NODES, [(0, 1, 1)]), [0, 1], "not rows of two whole numbers"),
        ((NODES, PAIR, np.ones((2, 1))), [0, 1], "1 edge, but features for 2"),
        ((np.eye(2, 3), PAIR), [0, 1], "its nodes have 3 features"),
        ((NODES * np.nan, PAIR), [0, 1], "must be finite"),
        ((NODES[:0], []), [], "no nodes"),
        ((NODES, PAIR), [0], "graph 1 has 2 nodes, but 1 label"),
        (NODES, [0, 1], "another form"),
    ],
)
def test_a_bad_graph_in_memory_is_named(x, y, fault):
    with pytest.raises(InputError, match=fault):
        learn([((NODES, PAIR), [0, 1]), (x, y)], "graph")


def test_the_bounds_lie_around_pystructs_optimum_on_horses(shared):
    """pystruct 0.3.2 puts it between these at its C = 0.1, with symmetric edge features."""
    found = learn(shared / "data/horses/horses.train.nodes.gz", c=16.4, gap=1e-4).certificate
    assert found.converged
    assert 314.12 <= found.dual <= found.primal <= 314.26
