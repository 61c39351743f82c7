"""The searches over a whole sample against enumeration, and against the full table."""

import numpy as np
import pytest

from support.measures import (
    Labellings,
    average_precision_constraints,
    pair_differences,
    quantification_loss,
    table_loss,
    with_bias,
)
from support.reference import RULES, all_constraints
from support.vectors import assert_most_violated, cut_of, rows_of
from svmstruct_py import Violation
from svmstruct_py.cython_ext.inference.vector import table_loss as compiled
from svmstruct_py.cython_ext.inference.vector.hinge_oracle import FreeBiasOracle
from svmstruct_py.cython_ext.inference.vector.pair_oracle import PairOracle
from svmstruct_py.cython_ext.inference.vector.sample_oracle import QuantificationOracle, TableOracle
from svmstruct_py.problems.binary.tasks import average_precision_oracle

OWN = {
    "concave": lambda tp, fp, fn, tn: 10 * np.sqrt(3 * fn + fp),
    "convex": lambda tp, fp, fn, tn: 5 * fn + 100 * (fp / (fp + tn)) ** 3,
    "falling": lambda tp, fp, fn, tn: 100 * fn / (1 + fp),
    "ragged": lambda tp, fp, fn, tn: 9.0 * ((3 * fn + 5 * fp) % 7),
}
LOSSES = ["zero-one", "error-rate", "f0.5", "f1", "f3", "prbep", "precision", "recall", *OWN]


def tables(p, n):
    tp, fp = np.indices((p + 1, n + 1))
    return tp, fp, p - tp, n - fp


def losses_for(name, p, n):
    """Return the definition, and the product's loss."""
    if name in OWN:
        return OWN[name], compiled.Listed(OWN[name](*tables(p, n)))
    if name.startswith("f"):
        beta = float(name[1:])
        return table_loss("f-beta", beta), compiled.FScore(p, n, beta)
    few, many = (p + 1) // 2, p + (n + 1) // 2
    return {
        "zero-one": (table_loss("zero-one"), compiled.ZeroOne(p, n)),
        "error-rate": (table_loss("error-rate"), compiled.ErrorRate(p, n)),
        "prbep": (table_loss("prbep"), compiled.Recall(p, n, p, p)),
        "precision": (table_loss("precision-at-k", k=few), compiled.Precision(p, n, few)),
        "recall": (table_loss("recall-at-k", k=many), compiled.Recall(p, n, 0, many)),
    }[name]


def shuffled_signs(rng, p, n):
    return rng.permutation(np.repeat([1, -1], [p, n]))


def score_vectors(rng, signs):
    """Yield tied and untied scores at many scales, from reversed to well separated."""
    for scale in rng.permutation([0, 1 / 256, 1 / 32, 1 / 4, 1, 8]):
        for lead in (-1, 0, 2, 5):
            yield scale * (rng.integers(-3, 4, len(signs)) + lead * signs)
            yield scale * (rng.normal(size=len(signs)) + lead * signs)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", LOSSES)
def test_table_search_equals_enumeration(name, rule):
    rng = np.random.default_rng(0)
    for p, n, bias in [(1, 1, 0), (1, 5, 1), (5, 1, 2), (3, 4, 1)]:
        signs, x = shuffled_signs(rng, p, n), rng.integers(-1, 3, (p + n, 3))
        definition, loss = losses_for(name, p, n)
        constraints = all_constraints(Labellings(definition), [(with_bias(x, bias), signs)], *rule)
        oracle = TableOracle(rows_of(x), signs > 0, bias, loss, Violation(*rule))
        for scale in (0, 1 / 64, 1 / 16, 1 / 4, 1):
            for w in (rng.integers(-2, 3, 4), signs @ with_bias(x, bias)):
                assert_most_violated(oracle, 0, scale * w.astype(float), constraints)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("p", "n"), [(4, 396), (100, 220)])
def test_one_table_oracle_equals_the_full_table_for_each_w(p, n, name, rule):
    rng = np.random.default_rng(p)
    signs, unit = shuffled_signs(rng, p, n), 100 / (p + n)
    definition, loss = losses_for(name, p, n)
    bounds = definition(*tables(p, n)) ** (0.5 if rule[1] else 1)
    # Each row is a feature of its own, so the cut shows which rows are got wrong.
    oracle = TableOracle(rows_of(np.eye(p + n)), signs > 0, 0, loss, Violation(*rule))
    for scores in score_vectors(rng, signs):
        missed, added = (np.append(0, np.sort(s * scores[signs == s]).cumsum()) for s in (1, -1))
        gains = -unit * np.add.outer(missed[::-1], added)
        violations = bounds * (1 + gains) if rule[0] else bounds + gains
        vector, bound, slack = cut_of(oracle, 0, np.append(scores, 0.0))
        assert slack == pytest.approx(violations[bounds > 0].max(initial=0), abs=1e-8)
        wrong = vector[:-1] != 0
        assert bound == pytest.approx(bounds[np.sum(~wrong[signs > 0]), np.sum(wrong[signs < 0])])
        np.testing.assert_allclose(vector[:-1], unit * signs * wrong * (bound if rule[0] else 1))


@pytest.mark.parametrize("name", LOSSES)
def test_a_restricted_search_equals_the_table_of_its_rows(name):
    rng, p, n = np.random.default_rng(0), 10, 590
    signs = shuffled_signs(rng, p, n)
    definition, loss = losses_for(name, p, n)
    oracle = TableOracle(rows_of(np.eye(p + n)), signs > 0, 0, loss, Violation())
    for scores in score_vectors(rng, signs):
        w, chosen = np.append(scores, 0.0), rng.random(p + n) < rng.random()
        oracle.restrict(chosen)
        missed, added = (
            np.append(0, np.sort(s * scores[chosen & (signs == s)]).cumsum()) for s in (1, -1)
        )
        bounds = definition(*tables(p, n))[-len(missed) :, : len(added)]
        violations = bounds - 100 / (p + n) * np.add.outer(missed[::-1], added)
        vector, _, slack = cut_of(oracle, 0, w)
        assert slack == pytest.approx(violations[bounds > 0].max(initial=0), abs=1e-8)
        assert not vector[:-1][~chosen].any()

        oracle.restrict(None)
        slack = cut_of(oracle, 0, w)[2]
        oracle.restrict(oracle.active_rows())
        assert cut_of(oracle, 0, w)[2] == slack


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", compiled.QUANTIFYING)
def test_quantification_search_equals_the_full_table(name, rule):
    rng = np.random.default_rng(0)
    for p, n, beta in [(1, 1, 1), (5, 2, 0.5), (23, 60, 2)]:
        signs, unit = shuffled_signs(rng, p, n), 100 / (p + n)
        losses = quantification_loss(name, beta)(*tables(p, n))
        loss = compiled.Quantification(p, n, name, beta)
        oracle = QuantificationOracle(rows_of(np.eye(p + n)), signs > 0, 0, loss, Violation(*rule))
        for k, scores in enumerate(list(score_vectors(rng, signs))[::3]):
            chosen = rng.random(p + n) < (1 if k % 4 else 0.6)
            oracle.restrict(chosen)
            missed, added = (
                np.append(0, np.sort(s * scores[chosen & (signs == s)]).cumsum()) for s in (1, -1)
            )
            bounds = losses[-len(missed) :, : len(added)] ** (0.5 if rule[1] else 1)
            gains = -unit * np.add.outer(missed[::-1], added)
            violations = bounds * (1 + gains) if rule[0] else bounds + gains
            slack = oracle.most_violated(0, np.append(scores, 0.0))[3]
            assert slack == pytest.approx(violations[bounds > 0].max(initial=0), abs=1e-8)


@pytest.mark.parametrize(("p", "n"), [(1, 1), (1, 5), (5, 1), (2, 4), (3, 3)])
def test_average_precision_search_equals_all_permutations(p, n):
    rng = np.random.default_rng(p)
    signs, x = shuffled_signs(rng, p, n), np.eye(p + n)
    constraints = average_precision_constraints(with_bias(x, 0), signs)
    oracle = average_precision_oracle(rows_of(x), signs > 0)
    for scores in score_vectors(rng, signs):
        assert_most_violated(oracle, 0, np.append(scores, 0.0), constraints)


def test_average_precision_search_equals_dynamic_programming():
    """The reference interleaves the two sorted classes."""
    rng, p, n = np.random.default_rng(0), 20, 150
    signs = shuffled_signs(rng, p, n)
    oracle = average_precision_oracle(rows_of(np.eye(p + n)), signs > 0)
    for scores in score_vectors(rng, signs):
        positives, negatives = (np.sort(scores[signs == s])[::-1] for s in (1, -1))
        best, above = np.zeros(n + 1), np.arange(n + 1)  # by the negatives above the last positive
        for rank, score in enumerate(positives, 1):
            gains = np.append(0, np.cumsum(negatives - score)) / n
            best = np.maximum.accumulate(best) + 100 / p * (above / (above + rank) + gains)
        assert cut_of(oracle, 0, np.append(scores, 0.0))[2] == pytest.approx(best.max(), abs=1e-8)


@pytest.mark.parametrize("n_levels", [2, 3, 17, 120])
def test_pair_search_equals_the_listed_pairs(n_levels):
    rng, sizes = np.random.default_rng(n_levels), [5, 1, 120, 2, 33]
    starts, units = np.cumsum([0, *sizes]), rng.random(len(sizes))
    levels = np.concatenate([rng.permutation(size) % n_levels for size in sizes]).astype(np.int32)
    x = rng.integers(-2, 3, (len(levels), 4))
    costs = rng.integers(0, 5, len(x)) / 2
    oracle = PairOracle(rows_of(x), starts, levels, units, costs)
    for scale in (0, 1 / 8, 1 / 2, 1):
        w = scale * rng.integers(-2, 3, 5).astype(float)
        for group, unit in enumerate(units):
            span = slice(*starts[group : group + 2])
            differences = pair_differences(with_bias(x[span], 0), levels[span])
            weights = np.outer(costs[span], costs[span])[np.greater.outer(*[levels[span]] * 2)]
            weights *= unit * (differences @ w < 1)
            vector, bound, _ = cut_of(oracle, group, w)
            assert bound == pytest.approx(weights.sum())
            np.testing.assert_allclose(vector, weights @ differences, atol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "n"), [(1, 1), (3, 3), (2, 9), (0, 4), (4, 0), (70, 130)])
def test_free_bias_search_equals_the_best_of_all_bends(p, n, weighted):
    rng = np.random.default_rng(p)
    signs = shuffled_signs(rng, p, n).astype(float)
    weights = np.append(0.7, rng.integers(0, 4, p + n - 1) / 3) if weighted else np.ones(p + n)
    oracle = FreeBiasOracle(rows_of(np.eye(p + n)), signs, np.ones(p + n), weights)
    for scores in score_vectors(rng, signs):
        vector, bound, slack = cut_of(oracle, 0, np.append(scores, 0.0))
        intercepts = np.append(signs - scores, oracle.intercept)
        totals = np.maximum(1 - signs * np.add.outer(intercepts, scores), 0) @ weights
        assert [slack, totals[-1]] == pytest.approx([totals.min()] * 2, abs=1e-8)
        # The cut holds for every w if it is a feasible point of the dual.
        alpha = signs * vector[:-1]
        assert [vector.sum(), alpha.sum()] == pytest.approx([0, bound], abs=1e-8)
        assert ((alpha >= 0) & (alpha <= weights + 1e-9)).all()
