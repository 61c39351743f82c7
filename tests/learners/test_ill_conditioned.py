"""A large C and unscaled features, against optima that other solvers find."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer

from support import reference
from support.optima import assert_optimal, train
from support.reference import Classes, random_classes
from support.text_models import TextModel, read_data
from support.vectors import svmlight
from svmstruct_py import learn
from svmstruct_py.learners.svm import interior_point

UNITS = np.array([1, 30, 1000])


def overlapping(n, shift=0.0, units=UNITS):
    rng, y = np.random.default_rng(0), np.arange(n) % 2 * 2 - 1
    return (rng.normal(size=(n, 3)) + y[:, None] / 3) * units + shift, y


def inequalities(mode, x, y, queries):
    """Return the vectors, the bias's factors and the bounds."""
    if mode == "c":
        return y[:, None] * x, y, np.ones(len(y))
    if mode == "r":
        return np.vstack([x, -x]), np.repeat([1, -1], len(y)), np.append(y, -y) - 0.1
    first, second = np.nonzero((y[:, None] > y) & (queries[:, None] == queries))
    return x[first] - x[second], np.zeros(len(first)), np.ones(len(first))


def least_slack(vectors, bounds):
    """Return the least sum of slacks, and weights with it, by HiGHS."""
    n, size = vectors.shape
    found = linprog(
        np.append(np.zeros(size), np.ones(n)),
        -np.hstack([vectors, np.eye(n)]),
        -bounds,
        bounds=[(None, None)] * size + [(0, None)] * n,
    )
    return found.fun, found.x[:size]


@pytest.mark.parametrize("shift", [0, 3000])
@pytest.mark.parametrize(
    "flags", ["-z c", "-z c -b 0", "-z r", "-z r -b 0", "-z p", "-z c -t 1 -d 1"]
)
def test_svm_learn_writes_the_optimum_of_a_huge_c(flags, shift, svm, write):
    (x, y), mode, queries = overlapping(300, shift), flags.split()[1], np.arange(300) // 10 + 1
    y = y + x[:, 0] - shift if mode == "r" else y
    heads = [f"{label} qid:{query}" for label, query in zip(y, queries, strict=True)]
    data = read_data(write("train", svmlight(heads, x)))
    output = svm(f"svm_learn -c 1e5 {flags} train model")
    assert not output.err
    x = data.x.astype(np.float32).astype(float)
    vectors, factors, bounds = inequalities(mode, x, data.y, queries)
    least, w = least_slack(np.column_stack([vectors, factors * ("-b 0" not in flags)]), bounds)
    model = TextModel("model")
    own = model.vectors.y @ model.vectors.x.astype(np.float32).astype(float)
    bias = model.header["r"] * model.vectors.y.sum() * ("-t" in flags) - model.header["b"]
    slacks = np.maximum(bounds - vectors @ own - factors * bias, 0)
    assert own @ own / 2 + 1e5 * slacks.sum() <= (w @ w / 2 + 1e5 * least) * 1.001


@pytest.mark.parametrize("bias", ["free", "regularised", "none"])
def test_features_far_from_zero_reach_a_tight_gap(bias):
    x, y = overlapping(300, 1e5)
    model = learn(list(zip(x, y, strict=True)), "binary", c=1e14, gap=1e-7, bias=bias)
    found = model.certificate
    assert found.converged
    assert found.iterations < 60
    vectors = y[:, None] * np.column_stack([x, np.full(300, bias != "none")])
    least, w = least_slack(vectors, np.ones(300))
    price, norm = 1e14 * 100 / 300, w[:3] @ w[:3] + w[3] ** 2 * (bias != "free")
    assert price * least <= found.primal * (1 + 1e-9)
    assert found.dual <= (price * least + norm / 2) * (1 + 1e-9)


def test_raw_breast_cancer_has_quadprogs_optimum():
    x, y = load_breast_cancer(return_X_y=True)
    x, y = x[::3], 2 * y[::3] - 1
    model = train(list(zip(x, y, strict=True)), "binary", None, c=10, bias="none")
    constraints = [
        (k, vector, 1.0) for k, vector in enumerate(y[:, None] * np.pad(x, [(0, 0), (0, 1)]))
    ]
    assert_optimal(model, constraints, 1000 / len(y))
    assert model.training["solver"] == "coordinate"


@pytest.mark.parametrize("n", [200, 1500])
def test_a_kernel_under_a_huge_c_meets_the_conditions_for_an_optimum(n, svm, write):
    x, y = overlapping(n, units=1)
    data = read_data(write("train", svmlight(y, np.round(8 * (x + y[:, None] * 0.6)) / 8)))
    assert not svm("svm_learn -c 1e6 -t 2 -g 0.05 -a alphas train model").err
    margins, alphas = y * TextModel("model").scores(data.x), y * np.loadtxt("alphas")
    assert 0 <= alphas.min() <= alphas.max() <= 1e6 * (1 + 1e-9)
    assert abs(alphas @ y) < 1e-3
    assert margins[alphas < 1e6 * (1 - 1e-9)].min() > 0.998
    assert margins[alphas > 0].max() < 1.002


def test_multiclass_far_from_zero_under_a_huge_c():
    examples = random_classes(np.random.default_rng(0), 120)
    examples = [(x * [1, 100, 1e4] + 1000, y) for x, y in examples]
    found = learn(examples, "multiclass", c=1e11, gap=1e-4, max_iterations=500).certificate
    assert found.converged
    constraints = reference.all_constraints(Classes(3, 100 * (1 - np.eye(3))), examples)
    owners, vectors, bounds = map(np.array, zip(*constraints, strict=True))
    least = linprog(
        np.append(np.zeros(9), np.ones(120)),
        -np.hstack([vectors, np.eye(120)[owners]]),
        -bounds,
        bounds=[(None, None)] * 9 + [(0, None)] * 120,
    )
    assert found.dual <= 1e11 * least.fun / 120 + least.x[:9] @ least.x[:9]
    assert found.primal == pytest.approx(1e11 * least.fun / 120, rel=2e-4)


@pytest.mark.parametrize("rescale_slack", [False, True])
def test_squared_slacks_that_stall_are_handed_over(rescale_slack):
    examples = [(x * UNITS + 50, y) for x, y in random_classes(np.random.default_rng(1), 60)]
    rule = rescale_slack, True
    model = train(examples, "multiclass", None, rule, c=1e3)
    constraints = reference.all_constraints(Classes(3, 100 * (1 - np.eye(3))), examples, *rule)
    assert_optimal(model, constraints, 1e3 / 60, squared=True)
    assert model.training["solver"] == "1-slack"


@pytest.mark.parametrize("shape", [(30, 4), (4, 30)])
def test_the_joint_qp_in_the_primal(shape):
    rng = np.random.default_rng(0)
    cuts, bounds = rng.normal(0.3, 1, shape), rng.random(shape[0])
    alpha, w = interior_point.solve_joint(cuts, bounds, 5.0, 1e-12)
    expected = reference.solve([(0, *each) for each in zip(cuts, bounds, strict=True)], 5.0)
    assert w == pytest.approx(expected, abs=1e-5)
    assert alpha @ cuts == pytest.approx(expected, abs=1e-5)
