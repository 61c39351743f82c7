"""Slots, groups and damping change how fast n-slack runs, and not what it finds."""

import numpy as np
import pytest

from support import EXAMPLES, reference
from support.optima import assert_optimal, train
from support.reference import RULES, Chain, random_sequences
from svmstruct_py import InputError, learn
from svmstruct_py.core.objective import Violation
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.inference.vector.multiclass_oracle import MulticlassOracle
from svmstruct_py.cython_ext.solvers import slots
from svmstruct_py.cython_ext.solvers.working_sets import BlockSweep, WorkingSets
from svmstruct_py.learners.svm import n_slack, proximal, weights_in_use

RECIPES = EXAMPLES / "recipes" / "train.conll"
# The slots allowed for each weight, and the size from which on the oracle's copy is sparse.
WAYS = {"whole": (0, 2**62), "by slot": (2**20, 2**62), "sparse": (2**20, 0)}


@pytest.fixture
def keep_weights(monkeypatch):
    """Arrays start short and calls are small, so that little data moves and shares them."""
    monkeypatch.setattr(slots, "FIRST_CAPACITY", 4)
    monkeypatch.setattr(proximal, "SEGMENT", 4000)
    monkeypatch.setattr(weights_in_use, "SLOTS_A_CALL", 4000)
    monkeypatch.setattr(weights_in_use, "BLOCKS_A_CALL", 100)

    def keep(most, sparse_from):
        monkeypatch.setattr(weights_in_use, "SLOTS_A_WEIGHT", most)
        monkeypatch.setattr(weights_in_use, "SPARSE_FROM", sparse_from)

    return keep


def many_classes(n_classes, n_features=3000):
    """A few features are common, and so get a row; the others get lists of every length."""
    from scipy import sparse

    rng, rows = np.random.default_rng(0), []
    for label in np.arange(3 * n_classes) % n_classes:
        ids = np.unique([*rng.zipf(1.3, 6) % n_features, n_features - 1 - label])
        values = rng.uniform(0.5, 1.5, len(ids))
        rows.append((sparse.csr_matrix((values, ids, [0, len(ids)]), (1, n_features)), label + 1))
    return rows


@pytest.mark.parametrize("way", [WAYS["by slot"], WAYS["sparse"], (2, 0)])
@pytest.mark.parametrize("rule", RULES)
def test_passes_by_slot_reach_the_reference_optimum(rule, way, keep_weights):
    """The last way runs out of slots."""
    keep_weights(*way)
    examples = random_sequences(np.random.default_rng(3), 8)
    model = train(examples, "sequence", "n-slack", rule, c=6, emission_order=1)
    constraints = reference.all_constraints(Chain(3, 3, 1, 1), examples, *rule)
    assert_optimal(model, constraints, 6 / 8, rule[1])


@pytest.mark.parametrize(
    ("data", "problem", "options"),
    [
        (RECIPES, "sequence", {}),
        (RECIPES, "sequence", {"emission_order": 1, "squared_slacks": True}),
        (random_sequences(np.random.default_rng(0), 200, 40, longest=9), "sequence", {}),
        (many_classes(70), "multiclass", {"c": 100}),
        (EXAMPLES / "sentences" / "train.mrg", "parse", {}),
    ],
    ids=["words", "two-tables", "values", "classes", "trees"],
)
def test_slots_change_no_weight(data, problem, options, keep_weights, monkeypatch):
    """Sparse scores are summed in another order, which may break a tie the other way."""
    monkeypatch.setattr(proximal, "MOST_GROUPS", proximal.MOST_IF_DENSE)
    monkeypatch.setattr(n_slack, "CHEAP_BYTES", 0)

    def run(way, threads, **stopping):
        keep_weights(*WAYS[way])
        return learn(data, problem, solver="n-slack", threads=threads, **options, **stopping)

    whole, by_slot = (run(way, 1, max_iterations=1) for way in ("whole", "by slot"))
    assert np.count_nonzero(whole.w) > 100
    assert np.allclose(by_slot.w, whole.w, rtol=0, atol=1e-12)
    assert by_slot.certificate.dual == pytest.approx(whole.certificate.dual)

    whole, alone, shared = run("whole", 1), run("sparse", 1), run("sparse", 3)
    assert np.array_equal(alone.w, shared.w)
    ours, theirs = alone.certificate, whole.certificate
    assert ours.converged
    assert max(ours.dual, theirs.dual) <= min(ours.primal, theirs.primal)


@pytest.fixture
def groups(monkeypatch):
    """Return the numbers of groups that passes have had. Even small sets are dealt into some."""
    seen, one_pass = set(), n_slack.NSlack._pass
    monkeypatch.setattr(proximal, "GROUP_BYTES", 1)
    monkeypatch.setattr(
        n_slack.NSlack, "_pass", lambda self, ws: seen.add(len(ws)) or one_pass(self, ws)
    )
    return seen


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
@pytest.mark.parametrize("rule", RULES)
def test_groups_reach_the_reference_optimum(rule, way, keep_weights, groups):
    keep_weights(*way)
    examples = random_sequences(np.random.default_rng(3), 24)
    model = train(examples, "sequence", "n-slack", rule, c=18)
    assert max(groups) >= (4 if way[0] else 2)
    constraints = reference.all_constraints(Chain(3, 3, 1, 0), examples, *rule)
    assert_optimal(model, constraints, 18 / 24, rule[1])


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_groups_give_one_model_on_any_threads(way, keep_weights, groups, monkeypatch):
    monkeypatch.setattr(n_slack, "CHEAP_BYTES", 0)
    keep_weights(*way)
    examples = random_sequences(np.random.default_rng(0), 300, 40, longest=9)
    alone, shared = (learn(examples, "sequence", threads=threads) for threads in (1, 3))
    assert max(groups) > 1
    assert alone.certificate.converged
    assert np.array_equal(alone.w, shared.w)


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_dropped_constraints_leave_no_weights_behind(way, keep_weights):
    keep_weights(*way)
    w = np.abs(learn(RECIPES, "sequence", gap=1e-4).w)
    assert w[w > 0].min() > 1e-14


def test_a_sparse_run_resumes_and_certifies_its_own_weights(keep_weights, tmp_path):
    keep_weights(*WAYS["sparse"])
    examples, c = many_classes(70), 300
    options = {"solver": "n-slack", "c": c, "gap": 1e-4, "checkpoint": tmp_path / "state"}
    stopped = learn(examples, "multiclass", max_iterations=2, **options)
    assert np.array_equal(learn(examples, "multiclass", max_iterations=2, **options).w, stopped.w)
    model = learn(examples, "multiclass", **options)
    assert model.certificate.converged
    assert model.certificate.iterations > 2

    x = np.vstack([row.toarray() for row, _ in examples])
    truth = np.array([label - 1 for _, label in examples])
    w = model.w.reshape(-1, 70)
    scores = x[:, np.asarray(model.batch.features.ids) - 1] @ w
    gains = scores - scores[np.arange(len(x)), truth, None] + 100 * (truth[:, None] != range(70))
    assert model.certificate.primal == pytest.approx((w**2).sum() / 2 + c * gains.max(1).mean())


def test_damping_saves_iterations_where_examples_overlap(monkeypatch):
    monkeypatch.setattr(n_slack, "CHEAP_BYTES", 0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 8))
    labels = (x @ rng.normal(size=(8, 4)) + rng.normal(size=(600, 4))).argmax(1)
    examples = list(zip(x + 2, labels.tolist(), strict=True))
    damped = learn(examples, "multiclass", solver="n-slack", c=3e4).certificate
    monkeypatch.setattr(proximal, "FIRST_DAMPING", 1)
    monkeypatch.setattr(proximal, "MOST_DAMPING", 1)
    plain = learn(examples, "multiclass", solver="n-slack", c=3e4).certificate
    assert damped.converged
    assert 2 * damped.iterations < plain.iterations
    assert max(damped.dual, plain.dual) <= min(damped.primal, plain.primal)


@pytest.mark.parametrize(("rescale_slack", "n_best"), [(False, 2), (True, 1)])
def test_a_search_adds_the_most_violated_classes(rescale_slack, n_best):
    """Each class has its own loss, so a constraint's bound names it."""
    rng, n, n_classes = np.random.default_rng(0), 40, 5
    rows = FeatureRows(np.arange(n + 1), np.arange(n, dtype=np.int32), None, n)
    truth = rng.integers(n_classes, size=n, dtype=np.int32)
    losses = (1 - np.eye(n_classes)) * rng.uniform(1, 2, (n_classes, n_classes))
    oracle = MulticlassOracle(rows, truth, losses, Violation(rescale_slack))
    sets, scores = WorkingSets(oracle, np.ones(n), False, None), 3 * rng.normal(size=(n, n_classes))
    slacks, bounds = np.zeros((2, n))
    BlockSweep(oracle, sets, None).run(np.arange(n), scores.ravel(), slacks, bounds)

    own, gains = losses[truth], scores - scores[np.arange(n), truth, None]
    violations = own * (1 + gains) if rescale_slack else own + gains
    assert slacks == pytest.approx(violations.max(1))
    is_added = (violations > 0) & (violations >= np.sort(violations)[:, [-n_best]])
    assert set(is_added.sum(1)) == set(range(n_best + 1))
    assert sorted(sets.dump()["bounds"]) == sorted(own[is_added])


def test_a_run_near_zero_is_judged_alike_with_sparse_weights(keep_weights):
    """Under so small a C it must measure w = 0, and go on from where it was."""
    found = []
    for way in ("by slot", "sparse"):
        keep_weights(*WAYS[way])
        found.append(learn(many_classes(70), "multiclass", solver="n-slack", c=0.01).certificate)
    assert found[0].iterations == found[1].iterations > 1
    assert found[0].primal == pytest.approx(found[1].primal, rel=1e-6)
    assert found[1].primal < 0.01 * 100


def test_weights_that_outgrow_the_memory_end_the_run_with_a_remedy(keep_weights, monkeypatch):
    keep_weights(*WAYS["sparse"])
    monkeypatch.setattr(weights_in_use, "FLOATS_A_SLOT", 2**40)
    with pytest.raises(InputError, match="the weights in use would need") as caught:
        learn(many_classes(70), "multiclass")
    assert "min_count" in caught.value.options
