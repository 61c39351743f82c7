"""Partition functions, expectations and gradients, against enumeration and finite differences."""

import numpy as np
import pytest
from scipy.special import softmax

from support import reference
from support.trees import candidates, dense, treebank
from support.vectors import rows_of
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Capability, Purpose
from svmstruct_py.cython_ext.api.likelihood import Support
from svmstruct_py.cython_ext.inference.chain.likelihood import ChainLikelihood, write_marginals
from svmstruct_py.cython_ext.inference.chain.oracle import Chains
from svmstruct_py.cython_ext.inference.label_set.forest import Forest
from svmstruct_py.cython_ext.inference.label_set.likelihood import (
    LabelSetLikelihood,
    label_marginals,
)
from svmstruct_py.cython_ext.inference.label_set.oracle import LabelSets
from svmstruct_py.cython_ext.inference.label_set.subsets import Subsets
from svmstruct_py.learners.crf.posterior import NegativeLogPosterior
from svmstruct_py.problems.multiclass.problem import MulticlassProblem
from svmstruct_py.problems.multilabel import MultilabelProblem
from svmstruct_py.problems.parse import ParseProblem, encoder
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.training.fitting import prepare

# Products of probabilities serve the first two, and logarithms the others.
SCALES = [0.0, 1.0, 60.0, 1e8]


@pytest.fixture(autouse=True)
def rare_rule_features(monkeypatch):
    monkeypatch.setattr(encoder, "RULE_FEATURE_COUNT", 2)


def sums(likelihood, example, w, kept=None):
    support = Support(likelihood.outputs, np.ones(len(w), bool) if kept is None else kept)
    out, factors = np.zeros(len(support.indices)), np.ones(likelihood.outputs.n_examples)
    return likelihood.add_expectations(np.array([example]), factors, w, support, out), out


def assert_same(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=1e-11, abs=1e-9)
    assert found[1] == pytest.approx(expected[1], abs=1e-7)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(("order", "emission"), [(0, 0), (1, 0), (2, 0), (3, 0), (1, 1), (2, 1)])
@pytest.mark.parametrize(("n_labels", "lengths"), [(1, [3]), (3, [5, 1, 2, 3, 4]), (5, [4, 2])])
def test_chains_equal_enumeration(n_labels, lengths, order, emission, scale):
    rng, model = np.random.default_rng(order), reference.Chain(2, n_labels, order, emission)
    x, starts = rng.normal(size=(sum(lengths), 2)), np.cumsum([0, *lengths])
    chains = Chains(rows_of(x), rows_of(x) if emission else None, starts, n_labels, order, 0)
    likelihood = ChainLikelihood(chains, np.zeros(len(x), np.int32))
    outputs = [list(model.outputs(range(length))) for length in lengths]
    tokens = np.split(x, starts[1:-1])
    vectors = [
        np.array([model.psi(t, y) for y in ys]) for t, ys in zip(tokens, outputs, strict=True)
    ]
    for _ in range(2):  # the second w must not meet the first one's tables
        w, marginals = scale * rng.normal(size=model.size), np.zeros((len(x), n_labels))
        write_marginals(chains, w, 0, len(lengths), marginals)
        for k, found in enumerate(np.split(marginals, starts[1:-1])):
            assert_same(sums(likelihood, k, w), reference.log_partition(vectors[k], w))
            expected = np.tensordot(softmax(vectors[k] @ w), np.eye(n_labels)[outputs[k]], 1)
            assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("transitions", [1, 20, 1e4, 1e200])
@pytest.mark.parametrize("emissions", [1, 1e4, 1e200])
def test_a_long_sequence_and_huge_weights_do_not_overflow(emissions, transitions):
    rng, n = np.random.default_rng(0), 10_000
    x, w = rng.normal(size=(n, 2)), np.repeat([emissions, transitions], [8, 16]) * rng.random(24)
    chains = Chains(rows_of(x), None, np.array([0, n]), 4, 1, 0)
    log_partition, expected = sums(ChainLikelihood(chains, np.zeros(n, np.int32)), 0, w)
    alpha = x[0] @ w[:8].reshape(2, 4)
    for unary in x[1:] @ w[:8].reshape(2, 4):
        alpha = np.logaddexp.reduce(alpha[:, None] + w[8:].reshape(4, 4)) + unary
    assert log_partition == pytest.approx(np.logaddexp.reduce(alpha), rel=1e-10)
    assert expected[8:].sum() == pytest.approx(n - 1)
    write_marginals(chains, w, 0, 1, marginals := np.zeros((n, 4)))
    assert marginals.sum(axis=1) == pytest.approx(np.ones(n))


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("forest", [None, [], [(0, 1), (2, 1), (1, 4)]])
def test_label_sets_equal_enumeration(forest, scale):
    rng, x = np.random.default_rng(0), np.array([[0.5, -1.0]])
    search = Subsets(5) if forest is None else Forest(5, np.array(forest, np.int32).reshape(-1, 2))
    sets, model = LabelSets(rows_of(x), 1, search), reference.LabelSets(5, search.edges)
    vectors = np.array([model.psi(x[0], y) for y in model.outputs(x)])
    w = scale * rng.normal(size=sets.size_psi)
    expected = reference.log_partition(vectors, w)
    assert_same(sums(LabelSetLikelihood(sets, np.zeros((1, 5), bool)), 0, w), expected)
    assert label_marginals(sets, w)[0] == pytest.approx(expected[1][10:15], abs=1e-7)


@pytest.mark.parametrize(
    "settings",
    [{"features": "rules"}, {"retag": True}, {}, {"kernel": "rbf", "low_rank": 5}],
    ids=str,
)
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.slow), 1, 2])
def test_inside_outside_equals_enumeration(settings, seed):
    rng = np.random.default_rng(seed)
    examples = treebank(rng, (1, 2, 2, 3, 3, 3, *[4] * ("retag" not in settings)))
    problem, n_others = ParseProblem(**settings), 0
    likelihood = prepare(problem, examples, Purpose(Capability.LIKELIHOOD), Pool(1)).likelihood
    for number, (x, _) in enumerate(examples):
        vectors = np.array([dense(problem, x, tree) for tree in candidates(problem, examples, x)])
        n_others += len(vectors) - 1
        for scale in (0, 0.1, 30, 1e6):
            w = scale * rng.normal(size=problem.size_psi)
            assert_same(sums(likelihood, number, w), reference.log_partition(vectors, w))
    assert n_others >= 8


def test_a_support_keeps_just_its_own_sums():
    rng, x = np.random.default_rng(0), np.random.default_rng(1).normal(size=(30, 6))
    chains = Chains(rows_of(x), rows_of(x), np.array([0, 30]), 5, 1, 0)
    likelihood, w = ChainLikelihood(chains, np.zeros(30, np.int32)), rng.normal(size=205)
    kept = (rng.random(205) < 0.5) | (np.arange(205) < 5) | (np.arange(205) >= 180)
    assert sums(likelihood, 0, w, kept)[1] == pytest.approx(sums(likelihood, 0, w)[1][kept])


def _label_sets(rng):
    return [(rng.normal(size=3), np.flatnonzero(rng.random(4) < 0.5).tolist()) for _ in range(9)]


def _sentences(rng):
    return [(rng.choice(list("abcdefgh"), 6).tolist(), rng.integers(5, size=6)) for _ in range(40)]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("problem", "make"),
    [
        (SequenceProblem(transition_order=2), lambda rng: reference.random_sequences(rng, 40)),
        (SequenceProblem(support="seen"), _sentences),
        (SequenceProblem(support="frequent", emission_order=1), _sentences),
        (MulticlassProblem(), lambda rng: reference.random_classes(rng, 40)),
        (MultilabelProblem(bias_value=2), _label_sets),
        (MultilabelProblem(pairs="tree"), _label_sets),
        (ParseProblem(), lambda rng: treebank(rng, [2, 3, 5, 7, 8])),
        (ParseProblem(support="seen"), lambda rng: treebank(rng, [2, 3, 5, 7, 8])),
    ],
)
def test_the_gradient_equals_finite_differences(problem, make, threads):
    rng = np.random.default_rng(0)
    with Pool(threads) as pool:
        objective = NegativeLogPosterior(
            prepare(problem, make(rng), Purpose(Capability.LIKELIHOOD), pool), 7, pool
        )
        x = 0.1 * rng.normal(size=len(objective.truth))
        for _ in range(3):
            step = 1e-6 * rng.normal(size=len(x))
            difference = (objective(x + step)[0] - objective(x - step)[0]) / 2
            assert objective(x)[1] @ step == pytest.approx(difference, rel=1e-5)
