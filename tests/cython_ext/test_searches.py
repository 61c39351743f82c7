"""Every search against enumeration. Small whole numbers provoke ties."""

import functools

import numpy as np
import pytest

from support.reference import RULES, Chain, Classes, violation
from support.vectors import dense, rows_of
from svmstruct_py import Violation
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.inference.chain.oracle import ChainOracle, Chains
from svmstruct_py.cython_ext.inference.vector.multiclass_oracle import MulticlassOracle

ORDERS = [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (3, 0), (3, 1)]
WIDE = 10_000


def chains_of(x, model, beam=0):
    rows = rows_of(x)
    edges = rows if model.emission_order else None
    return Chains(rows, edges, np.array([0, len(x)]), model.n_labels, model.order, beam)


def random_chains(seed, order, emission_order, zero_one=False):
    rng = np.random.default_rng(seed)
    for n_tokens, n_labels in [(1, 3), (2, 5), (3, 1), (3, 4), (4, 3), (5, 3), (7, 2)]:
        model = Chain(2, n_labels, order, emission_order, zero_one)
        x = rng.integers(0, 2, (n_tokens, 2)) if seed % 2 else rng.integers(-1, 3, (n_tokens, 2))
        y = rng.integers(n_labels, size=n_tokens).astype(np.int32)
        outputs = list(model.outputs(x))
        vectors = np.array([model.psi(x, output) for output in outputs])
        for scale in (0, 1 / 16, 1 / 4, 1):
            w = scale * rng.integers(-2, 3, model.size).astype(float)
            if seed % 3 == 0:  # a trained model: the truth is ahead, and few paths are close
                w += scale * 2 * model.psi(x, y)
            yield model, x, y, w, outputs, vectors @ w


@functools.cache
def enumerated_chains(orders, zero_one):
    """Each case has every output's loss, and its gain in score over the truth."""
    cases = []
    for seed in range(4):
        for model, x, y, w, outputs, scores in random_chains(seed, *orders, zero_one):
            truth, gains = y.tolist(), (scores - w @ model.psi(x, y)).tolist()
            losses = [model.loss(truth, output) for output in outputs]
            cases.append((model, x, y, w, list(zip(outputs, losses, gains, strict=True))))
    return cases


@pytest.mark.parametrize("zero_one", [False, True])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("orders", ORDERS)
def test_chain_search_equals_enumeration(orders, rule, zero_one):
    for model, x, y, w, outputs in enumerated_chains(orders, zero_one):
        values = {output: violation(loss, gain, *rule) for output, loss, gain in outputs}
        most, truth = max(values.values()), model.psi(x, y)
        for beam in (0, WIDE):
            oracle = ChainOracle(chains_of(x, model, beam), y, zero_one, Violation(*rule))
            found = tuple(oracle.find(0, w))
            indices, entries, bound, slack = oracle.most_violated(0, w)

            own_bound = violation(model.loss(y, found), 0, *rule)
            assert max(abs(values[found] - most), abs(slack - most), abs(bound - own_bound)) < 1e-9
            expected = (truth - model.psi(x, found)) * (bound if rule[0] else 1)
            assert np.abs(dense(indices, entries, model.size) - expected).max() < 1e-12
            assert most > 0 or found == tuple(y)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("orders", ORDERS)
def test_viterbi_ties_take_the_lowest_label_last_token_first(orders, seed):
    for model, x, y, w, outputs, scores in random_chains(seed, *orders):
        chains, found = chains_of(x, model), np.empty(len(x), np.int32)
        chains.predict(w, 0, 1, found, None)
        best = [output for output, s in zip(outputs, scores, strict=True) if s == scores.max()]
        assert tuple(found) == min(best, key=lambda output: output[::-1])
        np.testing.assert_array_equal(dense(*chains.psi(0, y), model.size), model.psi(x, y))


@pytest.mark.parametrize("beam", [0, WIDE])
@pytest.mark.parametrize("orders", ORDERS)
def test_constrained_prediction_equals_enumeration(orders, beam):
    rng = np.random.default_rng(0)
    for model, x, _, w, outputs, scores in random_chains(1, *orders):
        edge = model.n_labels
        allowed = rng.random((edge + 1, edge + 1)) < 0.7
        legal = [allowed[[edge, *output], [*output, edge]].all() for output in outputs]
        found = np.empty(len(x), np.int32)
        chains_of(x, model, beam).predict(w, 0, 1, found, np.where(allowed, 0, -np.inf))
        place = outputs.index(tuple(found))
        assert legal[place] or not any(legal)
        assert scores[place] == (scores[legal] if any(legal) else scores).max()


@pytest.mark.parametrize("width", [1, 2, 3, 7])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_narrow_beam_equals_a_plain_beam_search(order, width):
    rng = np.random.default_rng(width)
    model, x = Chain(3, 4, order), rng.normal(size=(9, 3))
    w = rng.normal(size=model.size)
    beam = [()]
    for t in range(1, len(x) + 1):
        paths = [(*path, label) for path in beam for label in range(4)]
        paths.sort(key=lambda path: -w @ model.psi(x[:t], path))
        states = {}
        for path in paths:
            states.setdefault(path[-order:], path)
        beam = list(states.values())[:width]
    found = np.empty(len(x), np.int32)
    chains_of(x, model, width).predict(w, 0, 1, found, None)
    assert tuple(found) == beam[0]


@pytest.mark.parametrize("n_labels", [*range(1, 41), 63, 64, 65, 67, 100])
def test_vector_loops_at_every_width(n_labels):
    rng = np.random.default_rng(n_labels)
    model, x = Chain(30, n_labels), rng.normal(size=(2, 30)) * (rng.random((2, 30)) < 0.7)
    w = rng.normal(size=model.size)
    emission, transition = w[: 30 * n_labels], w[30 * n_labels :].reshape(n_labels, n_labels)
    unary = x @ emission.reshape(30, n_labels)
    np.testing.assert_allclose(rows_of(x).scores(emission, n_labels), unary, atol=1e-12)
    found = np.empty(2, np.int32)
    chains_of(x, model).predict(w, 0, 1, found, None)
    assert tuple(found) == divmod((unary[0][:, None] + transition + unary[1]).argmax(), n_labels)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(20))
def test_multiclass_search_equals_enumeration(seed, rule):
    rng = np.random.default_rng(seed)
    losses = rng.integers(0, 5, (5, 5)) * (1 - np.eye(5))
    model, x = Classes(3, losses), rng.integers(-1, 2, (6, 3))
    y, w = rng.integers(5, size=6).astype(np.int32), rng.integers(-2, 3, 15).astype(float)
    oracle = MulticlassOracle(rows_of(x), y, losses, Violation(*rule))
    for i in range(6):
        gains = [w @ (model.psi(x[i], k) - model.psi(x[i], y[i])) for k in range(5)]
        values = [violation(losses[y[i], k], gains[k], *rule) for k in range(5)]
        indices, entries, bound, slack = oracle.most_violated(i, w)
        assert slack == pytest.approx(max(values))
        assert bound - w[indices] @ entries == pytest.approx(slack)
        assert oracle.found == (np.argmax(values) if max(values) > 0 else y[i])


def test_kernels_refuse_arrays_that_do_not_fit():
    model, x = Chain(2, 3), np.ones((2, 2))
    chains, labels = chains_of(x, model), np.zeros(2, np.int32)
    with pytest.raises(ValueError, match="outside"):
        FeatureRows(np.array([0, 1]), np.array([2], np.int32), None, 2)
    with pytest.raises(ValueError, match="offsets"):
        FeatureRows(np.array([0, 2]), np.array([0], np.int32), None, 2)
    with pytest.raises(ValueError, match="finite"):
        FeatureRows(np.array([0, 1]), np.array([0], np.int32), np.array([np.nan]), 2)
    with pytest.raises(ValueError, match="weights"):
        chains.predict(np.zeros(3), 0, 1, labels, None)
    with pytest.raises(IndexError):
        chains.predict(np.zeros(model.size), 0, 2, labels, None)
    with pytest.raises(ValueError, match="outside"):
        ChainOracle(chains, labels + 3, False, Violation())
    with pytest.raises(OverflowError):
        chains.predict(np.full(model.size, np.nan), 0, 1, labels, None)
