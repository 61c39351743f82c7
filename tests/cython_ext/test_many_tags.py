"""Viterbi with so many labels that it is lazy, against the scores of all paths."""

import numpy as np
import pytest

from support.reference import RULES, violation
from svmstruct_py import Violation
from svmstruct_py.cython_ext.inference.chain import oracle as chain_oracle
from svmstruct_py.cython_ext.inference.chain.k_best import ChainKBest
from svmstruct_py.cython_ext.inference.chain.oracle import ChainOracle, Chains
from svmstruct_py.features.kernels.spaces import identity

N_TOKENS = 3
# Small whole numbers provoke ties. The wider the tokens' scores spread, the more is left out.
CASES = [(33, 1, 1), (64, 1, 4), (67, 1, 40), (33, 2, 4)]


def random_weights(rng, n_labels, order, spread):
    """Return w for one feature a token, and each path's score, with an axis for each token."""
    unary = rng.integers(-spread, spread + 1, (N_TOKENS, n_labels)) / 4
    shapes = [(n_labels,) * (m + 1) for m in range(1, order + 1)]
    tables = [rng.integers(-3, 4, shape) * (rng.random(shape) < 0.05) / 4 for shape in shapes]
    scores = sum(np.ix_(*unary)) + tables[0][:, :, None] + tables[0] + sum(tables[1:])
    return np.concatenate([part.ravel() for part in (unary, *tables)]), scores


def chains_of(n_labels, order):
    return Chains(identity(N_TOKENS), None, np.array([0, N_TOKENS]), n_labels, order, 0)


def first_best(scores):
    """Ties take the lowest label, last token first."""
    return np.unravel_index(scores.T.argmax(), scores.shape)[::-1]


@pytest.mark.parametrize(("n_labels", "order", "spread"), CASES)
def test_predictions_and_their_ties_equal_enumeration(n_labels, order, spread):
    rng, chains = np.random.default_rng(spread), chains_of(n_labels, order)
    w, found = np.empty(chains.size_psi), np.empty(N_TOKENS, np.int32)
    for _ in range(10):
        w[:], scores = random_weights(rng, n_labels, order, spread)  # at the same address
        chains.predict(w, 0, 1, found, None)
        assert tuple(found) == first_best(scores)

        penalty = np.where(rng.random((n_labels + 1,) * 2) < 0.7, 0, -np.inf)
        pairs = penalty[:-1, :-1]
        added = (penalty[-1, :-1, None] + pairs)[:, :, None] + pairs + penalty[:-1, -1]
        chains.predict(w, 0, 1, found, penalty)
        assert tuple(found) == first_best(scores + added)

        listed = ChainKBest(chains, w, None).n_best(0, 50)[1]
        assert listed.tolist() == np.sort(scores.ravel())[:-51:-1].tolist()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("n_labels", "order", "spread"), CASES)
def test_the_most_violated_constraint_equals_enumeration(n_labels, order, spread, rule):
    rng = np.random.default_rng(spread)
    truth = rng.integers(n_labels, size=N_TOKENS).astype(np.int32)
    errors = sum(np.ix_(*(np.arange(n_labels) != truth[:, None]).astype(int)))
    oracle = ChainOracle(chains_of(n_labels, order), truth, False, Violation(*rule))
    w = np.empty(oracle.size_psi)
    for _ in range(4):
        w[:], scores = random_weights(rng, n_labels, order, spread)
        gains = scores - scores[tuple(truth)]
        most = max(violation(k, gains[errors == k].max(), *rule) for k in range(N_TOKENS + 1))
        found = tuple(oracle.find(0, w))
        assert violation(errors[found], gains[found], *rule) == pytest.approx(most)
        assert oracle.most_violated(0, w)[3] == pytest.approx(most)


@pytest.mark.parametrize("n_labels", [1, 5, 16, 19, 31, 32, 35, 48, 70])
@pytest.mark.parametrize("spread", [0, 1, 10])
def test_long_sequences_get_a_textbook_search_s_labels(n_labels, spread, monkeypatch):
    """With a spread of 0 the transitions alone decide, and most states must be opened."""
    rng, starts, found = np.random.default_rng(n_labels), np.array([0, 1, 3, 200]), []
    unary = rng.integers(-spread, spread + 1, starts[-1] * n_labels) / 3
    w = np.concatenate([unary, rng.integers(-4, 5, n_labels**2) / 3])
    for least in (1, n_labels + 1):
        monkeypatch.setattr(chain_oracle, "LAZY_LABELS", least)
        found.append(labels := np.empty(starts[-1], np.int32))
        Chains(identity(starts[-1]), None, starts, n_labels, 1, 0).predict(w, 0, 3, labels, None)
    unary, pairs = unary.reshape(-1, n_labels), w[len(unary) :].reshape(n_labels, -1)
    expected = [y for own in np.split(unary, starts[1:-1]) for y in textbook_viterbi(own, pairs)]
    assert [labels.tolist() for labels in found] == [expected] * 2


def textbook_viterbi(unary, pairs):
    best, sources = unary[0], []
    for own in unary[1:]:
        sources.append((best[:, None] + pairs).argmax(0))
        best = (best[:, None] + pairs).max(0) + own
    path = [best.argmax()]
    for source in reversed(sources):
        path.append(source[path[-1]])
    return path[::-1]
