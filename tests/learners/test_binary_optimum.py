"""The binary problem against one quadprog solve over all constraints, and against LIBSVM."""

import itertools
import math

import numpy as np
import pytest
from sklearn.svm import SVC

from support import measures, reference
from support.measures import Labellings, hinges, random_signs, table_loss, with_bias
from support.optima import SETTINGS, SOLVERS, assert_optimal, train
from support.vectors import svmlight
from svmstruct_py import HookError, NotSeparableError, learn, load
from svmstruct_py.learners.svm import one_slack

HINGE_SOLVERS = [*SOLVERS, "coordinate"]
KERNELS = [{}, {"kernel": "rbf", "gamma": 0.5}]


def pairs(x, signs):
    return list(zip(x, signs.tolist(), strict=True))


def priced_file(write, x, signs):
    costs = np.resize([1, 0, 2.5, 4], len(x))
    heads = [f"{sign} cost:{cost}" for sign, cost in zip(signs, costs, strict=True)]
    return write("train", svmlight(heads, x)), costs


def scores_of(cli, write, model, x):
    model.save("model")
    found = cli("classify", write("test", svmlight([""] * len(x), x)), "model").stdout
    return np.loadtxt(found.splitlines())[:, 1]


@pytest.mark.parametrize("solver", HINGE_SOLVERS)
@pytest.mark.parametrize("cost_factor", [1, 3])
@pytest.mark.parametrize("bias", [0, 1, 5])
def test_hinge_with_costs(bias, cost_factor, solver, write):
    x, signs = random_signs(np.random.default_rng(0), 40)
    path, costs = priced_file(write, x, signs)
    options = {"bias_value": bias} if bias else {"bias": "none"}
    model = train(path, "binary", solver, c=0.2, cost_factor=cost_factor, **options)
    prices = 100 * 0.2 / 40 * costs * np.where(signs > 0, cost_factor, 1)
    assert_optimal(model, hinges(signs[:, None] * with_bias(x, bias)), prices)


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
def test_hinge_under_each_rule(solver, rule):
    x, signs = random_signs(np.random.default_rng(1), 20)
    examples = [(row[None], [sign]) for row, sign in zip(with_bias(x), signs, strict=True)]
    constraints = reference.all_constraints(Labellings(table_loss("error-rate")), examples, *rule)
    model = train(pairs(x, signs), "binary", solver, rule, c=0.01)
    assert_optimal(model, constraints, 0.01 / 20, rule[1])


@pytest.mark.parametrize("kernel", KERNELS, ids=["linear", "rbf"])
@pytest.mark.parametrize(
    ("solver", "n"), [*((solver, 40) for solver in HINGE_SOLVERS), ("coordinate", 1300)]
)
def test_free_bias_equals_libsvm(solver, n, kernel, cli, write):
    x, signs = random_signs(np.random.default_rng(2), n)
    path, costs = priced_file(write, x, signs)
    model = train(path, "binary", solver, c=n / 200, bias="free", cost_factor=2, **kernel)
    prices, kept = 0.5 * costs * np.where(signs > 0, 2, 1), costs > 0
    peer = SVC(**{"kernel": "linear"} | kernel, tol=1e-6).fit(x[kept], signs[kept], prices[kept])
    scores, beta = peer.decision_function(x), peer.dual_coef_[0]
    dual = np.abs(beta).sum() - beta @ scores[kept][peer.support_] / 2
    assert model.certificate.converged
    assert model.certificate.primal == pytest.approx(dual, rel=1e-5)
    assert model.certificate.dual == pytest.approx(dual, rel=1e-5)
    np.testing.assert_allclose(scores_of(cli, write, model, x), scores, atol=0.02)


@pytest.mark.parametrize("c", [0.01, 1])
def test_error_rate_gives_the_weights_of_the_unbiased_classification_svm(c):
    x, signs = random_signs(np.random.default_rng(3), 90, 5)
    w = reference.solve(hinges(signs[:, None] * with_bias(x, 0)), 100 * c / 90)
    for loss in ("error-rate", "hinge"):
        model = learn(pairs(x, signs), "binary", c=c, gap=1e-9, loss=loss, bias="none")
        np.testing.assert_allclose(model.w, w, atol=1e-3)


@pytest.mark.parametrize(("solver", "rule"), SETTINGS)
@pytest.mark.parametrize(
    ("loss", "options", "defined_as"),
    [
        ("zero-one", {}, table_loss("zero-one")),
        ("f1", {}, table_loss("f1")),
        ("f-beta", {"beta": 2}, table_loss("f-beta", 2)),
        ("precision-at-k", {"k": 2}, table_loss("precision-at-k", k=2)),
        ("precision-at-k", {}, table_loss("precision-at-k", k=1)),
        ("recall-at-k", {"k": 4}, table_loss("recall-at-k", k=4)),
        ("recall-at-k", {}, table_loss("recall-at-k", k=6)),
        ("lift", {"k": 2}, table_loss("precision-at-k", k=2)),
        ("lift", {"k": 5}, table_loss("recall-at-k", k=5)),
    ],
)
def test_table_losses(loss, options, defined_as, solver, rule):
    x, signs = random_signs(np.random.default_rng(4), 8, shift=1.0 if loss == "zero-one" else 0.4)
    constraints = reference.all_constraints(Labellings(defined_as), [(with_bias(x), signs)], *rule)
    c = 1e-3 if rule[0] else 0.05
    model = train(pairs(x, signs), "binary", solver, rule, c=c, loss=loss, **options)
    assert_optimal(model, constraints, c, rule[1])


@pytest.mark.parametrize("c", [1e3, 1e5])
def test_shortlists_leave_the_certificate_true(c, monkeypatch):
    """Rare positives, so that most steps look at few rows. The primal is from the full table."""
    rng, p, n = np.random.default_rng(6), 20, 1980
    signs = np.repeat([1, -1], [p, n])
    x = rng.normal(size=(p + n, 30)) + 0.3 * signs[:, None]
    model = train(pairs(x, signs), "binary", "1-slack", c=c, loss="f1")
    margins = signs * (with_bias(x) @ model.w)
    missed, added = (np.append(0, np.sort(each).cumsum()) for each in np.split(margins, [p]))
    fn, fp = np.indices((p + 1, n + 1))
    losses = 100 * (fn + fp) / (2 * p - fn + fp)
    slack = np.max(losses - 100 / (p + n) * np.add.outer(missed, added))
    assert model.certificate.converged
    assert model.certificate.primal == pytest.approx(model.w @ model.w / 2 + c * slack)

    monkeypatch.setattr(one_slack, "QUICK_STEPS", 0)
    plain = train(pairs(x, signs), "binary", "1-slack", c=c, loss="f1").certificate
    assert model.certificate.dual <= plain.primal
    assert model.certificate.iterations < plain.iterations / 3


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("loss", ["prbep", "roc-area", "average-precision"])
def test_losses_of_an_order_put_the_bias_at_the_break_even_point(loss, solver):
    x, signs = random_signs(np.random.default_rng(5), 6)
    rows, price = with_bias(x, 0), 0.02
    if loss == "prbep":
        constraints = reference.all_constraints(Labellings(table_loss(loss)), [(rows, signs)])
    elif loss == "roc-area":
        constraints, price = hinges(measures.pair_differences(rows, signs)), price * 100 / (2 * 4)
    else:
        constraints = measures.average_precision_constraints(rows, signs)
    options = {"c": 0.02, "loss": loss}
    unbiased = train(pairs(x, signs), "binary", solver, bias="none", **options)
    assert_optimal(unbiased, constraints, price)
    x, signs = random_signs(np.random.default_rng(5), 60)
    model = train(pairs(x, signs), "binary", solver, bias_value=3, **options)
    assert model.predict(x).count(1) == 20


def f1_with_a_branch(tp, fp, fn, tn):
    if tp == 0:
        return 100
    return 100 - 200 * tp / (2 * tp + fp + fn)


@pytest.mark.parametrize("function", [table_loss("f1"), f1_with_a_branch])
def test_a_loss_function_equals_the_builtin_it_imitates(function, tmp_path):
    x, signs = random_signs(np.random.default_rng(6), 60)
    own, builtin = (train(pairs(x, signs), "binary", None, c=1, loss=f) for f in (function, "f1"))
    assert own.certificate.primal == pytest.approx(builtin.certificate.primal, rel=2e-6)
    own.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(x) == builtin.predict(x)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda tp, fp, fn, tn: fp / (tp + fp), r"gives nan for \(0, 0, 2, 4\)"),
        (lambda tp, fp, fn, tn: fn - fp, "gives -1 for"),
        (lambda tp, fp, fn, tn: tp, "must give 0 for no mistake"),
        (lambda tp, fp: fp, "the loss function"),
    ],
)
def test_a_bad_loss_function_is_named(function, message):
    with pytest.raises(HookError, match=message):
        learn(pairs(*random_signs(np.random.default_rng(0), 6)), "binary", loss=function)


@pytest.mark.parametrize("solver", HINGE_SOLVERS)
@pytest.mark.parametrize("kernel", KERNELS, ids=["linear", "rbf"])
@pytest.mark.parametrize("bias", ["none", "regularised", "free"])
def test_hard_margin(bias, kernel, solver, cli, write):
    x, signs = random_signs(np.random.default_rng(7), 20, shift=0.4 if kernel else 2)
    model = train(pairs(x, signs), "binary", solver, c=math.inf, gap=1e-5, bias=bias, **kernel)
    gram = np.exp(-0.5 * ((x[:, None] - x) ** 2).sum(axis=2))
    rows = np.linalg.cholesky(gram) if kernel else x
    # A free bias is the limit of a large constant feature.
    rows = with_bias(rows, {"none": 0, "regularised": 1, "free": 1e4}[bias])
    w = reference.solve(hinges(signs[:, None] * rows), math.inf)
    assert model.certificate.converged
    assert model.certificate.primal == pytest.approx(w @ w / 2, rel=2e-5)
    assert (signs * scores_of(cli, write, model, x)).min() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("solver", "kernel"),
    [
        *itertools.product([None, "coordinate", "1-slack"], KERNELS),
        ("n-slack", {}),  # under a kernel it runs out of iterations before it has a proof
    ],
)
@pytest.mark.parametrize("bias", ["regularised", "free"])
def test_hard_margin_says_when_data_is_not_separable(bias, kernel, solver):
    x, signs = random_signs(np.random.default_rng(8), 30)
    examples = pairs(x, signs) + ([(x[0], -1)] if kernel else [])
    with pytest.raises(NotSeparableError, match="is not separable"):
        learn(examples, "binary", c=math.inf, solver=solver, bias=bias, **kernel)


@pytest.mark.parametrize("bias", ["regularised", "free"])
def test_a_large_sorted_file_has_the_optimum_of_its_distinct_lines(bias, write):
    """So many lines are visited in windows."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 3)).round(2) + np.repeat([[0], [1]], [24, 6], axis=0)
    lines = svmlight([-1] * 24 + [1] * 6, x).splitlines(keepends=True)
    small, large = (
        learn(write("train", "".join(line * n for line in lines)), c=1, gap=1e-3, bias=bias)
        for n in (1, 2000)
    )
    assert large.certificate.converged
    assert large.certificate.primal == pytest.approx(small.certificate.primal, rel=1e-3)
