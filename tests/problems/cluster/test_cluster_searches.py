"""The three searches, against enumeration and the definitions."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from support import partitions, reference
from svmstruct_py import learn
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.inference.partition.antecedent_oracle import AntecedentOracle
from svmstruct_py.cython_ext.inference.partition.merge_oracle import MergeOracle
from svmstruct_py.cython_ext.inference.partition.merging import merge_greedily
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph
from svmstruct_py.problems.cluster.graphs import first_items, graph_of
from svmstruct_py.problems.cluster.inference import best_partition
from svmstruct_py.problems.cluster.relaxation import Relaxation
from svmstruct_py.problems.cluster.tasks import TrainingSet

SEEDS = range(25)
SEARCHES = [("lp", "pairwise"), ("greedy", "pairwise"), ("greedy", "muc"), ("tree", "links")]


class Case:
    """Odd seeds lack some pairs. Each pair has a feature of its own, so w is their scores."""

    def __init__(self, seed, n):
        self.rng, self.n = np.random.default_rng(seed), n
        self.pairs = [
            p for p in partitions.pairs_of(n) if self.rng.random() > seed % 2 / 3 or p == (0, 1)
        ]
        self.graph = graph_of(n, *np.array(self.pairs, np.int32).T)
        self.w = self.rng.normal(size=len(self.pairs))
        self.truth = first_items(self.rng.integers(3, size=n).tolist())

    def score(self, labels):
        return partitions.score(labels, dict(zip(self.pairs, self.w, strict=True)))

    def violation(self, labels, loss="pairwise"):
        own = partitions.wrong_pairs(self.truth, labels, self.pairs)
        own = partitions.muc_loss(self.truth.tolist(), labels) if loss == "muc" else own
        return own + self.score(labels) - self.score(self.truth)

    def task(self, search, loss):
        """The case comes second, so that its items and pairs do not count from 0."""
        m = len(self.pairs)
        rows = FeatureRows(np.arange(2 * m + 1), np.arange(2 * m, dtype=np.int32) % m, None, m)
        truths = [np.zeros(self.n, np.int32), self.truth]
        return TrainingSet(rows, [self.graph] * 2, truths, np.ones(2), "").task(search, loss)


def slack(task, w):
    indices, values, bound, violation = task.oracle.most_violated(1, w)
    assert bound - values @ w[indices] == pytest.approx(violation, abs=1e-9)
    return violation


def full_lp(case):
    column = {pair: k for k, pair in enumerate(partitions.pairs_of(case.n))}
    rows, gains = [], np.zeros(len(column))
    gains[[column[pair] for pair in case.pairs]] = case.w
    for triple in itertools.combinations(range(case.n), 3):
        for signs in 1 - 2 * np.eye(3):
            rows.append(np.zeros(len(column)))
            rows[-1][[column[pair] for pair in itertools.combinations(triple, 2)]] = signs
    return -linprog(-gains, rows, np.ones(len(rows)), bounds=(0, 1)).fun


def test_lp_bounds_the_best_partition_and_equals_it_when_integral():
    n_integral, everything = 0, partitions.all_partitions(7)
    for seed in range(80):
        case = Case(seed, 7)
        x, best = Relaxation(case.graph).solve(case.w), max(map(case.score, everything))
        found = case.score(best_partition("lp", case.graph, case.w))
        assert x @ case.w >= best - 1e-9
        assert case.score(merge_greedily(case.graph, case.w)) - 1e-9 <= found <= best + 1e-9
        if set(x) <= {0, 1}:
            n_integral += 1
            assert (x @ case.w, found) == pytest.approx((best, best))
    assert 0 < n_integral < 80


@pytest.mark.parametrize("seed", range(8))
def test_lazy_triples_reach_the_full_lp_from_any_start_and_at_any_scale(seed):
    case = Case(seed, 13)
    relaxation = Relaxation(case.graph)
    for scale in (1, 2.0**30, 1e-12):
        case.w = case.rng.normal(size=len(case.w))
        assert relaxation.solve(scale * case.w) @ case.w == pytest.approx(full_lp(case))


@pytest.mark.parametrize("seed", SEEDS)
def test_lp_slack_bounds_every_partitions(seed):
    case = Case(seed, 6)
    most = max(map(case.violation, partitions.all_partitions(6)))
    assert slack(case.task("lp", "pairwise"), case.w) >= most - 1e-9


@pytest.mark.parametrize("seed", SEEDS)
def test_greedy_takes_the_best_merge_each_time(seed):
    case = Case(seed, 14)
    case.w += 0.2
    expected = partitions.merge_greedily(14, case.score)
    assert merge_greedily(case.graph, case.w).tolist() == list(expected)
    most = case.violation(partitions.merge_greedily(14, case.violation))
    assert slack(case.task("greedy", "pairwise"), case.w) == pytest.approx(max(most, 0))


def test_no_merge_gains_after_greedy_on_a_large_sparse_set():
    rng, n = np.random.default_rng(0), 30_000
    ends = np.unique(np.sort(rng.integers(n, size=(5 * n, 2)))[:, ::-1], axis=0).astype(np.int32)
    later, earlier = ends[ends[:, 0] > ends[:, 1]].T
    scores = rng.normal(0.3, size=len(later))
    found = merge_greedily(graph_of(n, earlier, later), scores).astype(np.int64)
    a, b = np.sort([found[earlier], found[later]], axis=0)
    between = np.unique((a * n + b)[a < b], return_inverse=True)[1]
    assert np.bincount(found).max() > n / 10
    assert np.bincount(between, scores[a < b]).max() <= 1e-9


@pytest.mark.parametrize("seed", range(0, 50, 2))
def test_muc_search_ends_where_no_merge_gains(seed):
    case = Case(seed, 9)
    case.w *= 0.1
    task = case.task("greedy", "muc")
    indices, _, loss, _ = task.oracle.most_violated(1, case.w)
    labels = list(range(9))
    for k, (a, b) in enumerate(case.pairs):
        if (case.truth[a] == case.truth[b]) != (k in indices):
            labels[b] = labels[a]
    assert loss == pytest.approx(partitions.muc_loss(case.truth.tolist(), labels))
    assert slack(task, case.w) == pytest.approx(case.violation(labels, "muc"))
    others = [case.violation(other, "muc") for other in partitions.merges(labels)]
    assert max(others, default=0) <= slack(task, case.w) + 1e-12


@pytest.mark.parametrize("seed", SEEDS)
def test_tree_search_equals_enumeration(seed):
    case = Case(seed, 6)
    scores, truth = dict(zip(case.pairs, case.w, strict=True)), case.truth
    choices = [[None, *(a for a, b in case.pairs if b == item)] for item in range(6)]
    right = [
        [a for a in own[1:] if truth[a] == truth[b]] or [None] for b, own in enumerate(choices)
    ]

    def score(tree):
        return sum(scores.get((a, b), 0) for b, a in enumerate(tree))

    def loss(tree):
        return sum(a not in own for a, own in zip(tree, right, strict=True))

    labels = list(range(6))
    for b, a in enumerate(max(itertools.product(*choices), key=score)):
        labels[b] = b if a is None else labels[a]
    assert best_partition("tree", case.graph, case.w).tolist() == labels

    first = case.task("tree", "links")
    most = max(loss(tree) + score(tree) for tree in itertools.product(*choices))
    latent = most - max(map(score, itertools.product(*right)))
    imputed = first.impute(case.w) or first
    assert slack(first, case.w) >= latent - 1e-9
    assert slack(imputed, case.w) == pytest.approx(latent)
    assert imputed.impute(case.w) is None


@pytest.mark.parametrize(("search", "loss"), SEARCHES)
@pytest.mark.parametrize("seed", range(0, 10, 2))
def test_huge_weights_are_violated_only_by_a_mistake(search, loss, seed):
    case = Case(seed, 8)
    signs = np.array([1 if case.truth[a] == case.truth[b] else -1 for a, b in case.pairs])
    task, w = case.task(search, loss), 2.0**30 * signs * (0.1 + np.abs(case.w))
    indices, _, _, violation = task.oracle.most_violated(1, w)
    assert (len(indices), violation) == (0, 0)
    assert task.oracle.most_violated(1, -w)[3] > 2.0**25


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_lp_training_reaches_the_optimum_over_all_partitions(solver):
    """With three items the relaxation has no fractional vertex."""
    rng, pairs, examples, constraints = np.random.default_rng(0), partitions.pairs_of(3), [], []
    for number, truth in enumerate(partitions.all_partitions(3) * 2):
        x = {(a, b): rng.normal(size=2) + (truth[a] == truth[b]) for a, b in pairs}
        x = {pair: vector / np.linalg.norm(vector) for pair, vector in x.items()}
        examples.append((x, partitions.clusters_of(truth)))
        rows = {pair: np.append(x[pair], 1) for pair in pairs}
        for other in partitions.all_partitions(3):
            if loss := partitions.wrong_pairs(truth, other, pairs):
                vector = partitions.score(truth, rows) - partitions.score(other, rows)
                constraints.append((number, vector, float(loss)))
    model = learn(examples, "cluster", c=5, gap=1e-6, solver=solver)
    optimum = reference.primal(reference.solve(constraints, 0.5), constraints, 0.5)
    assert model.certificate.kind == "relaxed"
    assert model.certificate.primal == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize(
    ("sets", "starts", "partners"),
    [
        ([0, 2], [0, 0, 1], [1]),
        ([0, 2], [0, 0, 1], [-1]),
        ([0, 1, 2], [0, 0, 1], [0]),
        ([0, 2], [0, 0, 2], [0, 0]),
        ([0, 3], [0, 0, 1], [0]),
        ([0, 2], [0, 0, 2], [0]),
    ],
)
def test_a_malformed_graph_is_refused(sets, starts, partners):
    with pytest.raises(ValueError, match="must"):
        PairGraph(np.array(sets), np.array(starts), np.array(partners, np.int32))


def test_kernels_refuse_arrays_that_do_not_fit():
    graph = graph_of(2, np.array([0], np.int32), np.array([1], np.int32))
    rows, truth = FeatureRows(np.arange(2), np.zeros(1, np.int32), None, 1), np.zeros(2, np.int32)
    for call in (
        lambda: merge_greedily(graph, np.zeros(2)),
        lambda: graph.best_links(np.zeros(1), truth[:1]),
        lambda: AntecedentOracle(rows, graph, truth, np.array([0, 0])),
        lambda: AntecedentOracle(rows, graph, truth[:1], np.array([-1, 0])),
        lambda: MergeOracle(rows, graph, np.array([1, 1], np.int32), True),
        lambda: MergeOracle(rows, graph, np.array([0, -1], np.int32), True),
    ):
        with pytest.raises(ValueError, match=r"need|must|outside"):
            call()
