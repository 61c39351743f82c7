"""Training under a kernel against the reference optimum on the kernel's explicit features."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from support import measures, reference
from support.measures import as_lists, hinges, with_bias
from support.optima import SETTINGS, SOLVERS, assert_optimal, train
from svmstruct_py import learn, load

QUADRATIC = {"kernel": "polynomial", "degree": 2, "gamma": 0.25, "coef0": 1}
PLAIN = (False, False)
NAMES = ["hinge", "f1", "rank", "multiclass", "multilabel", "sequence"]


def lift(x):
    """Return the features whose dot product is the quadratic kernel."""
    rows = with_bias(np.asarray(x) / 2)
    return np.einsum("ni,nj->nij", rows, rows).reshape(len(rows), -1)


def random_case(name, n, rule=PLAIN):
    """Return examples, the problem, its options, and a function for (constraints, price / C)."""
    rng = np.random.default_rng(n)

    def listed(model, examples):
        return reference.all_constraints(model, examples, *rule), 1 / len(examples)

    if name in ("hinge", "f1"):
        x, signs = measures.random_signs(rng, n)
        rows, loss = with_bias(lift(x)), measures.table_loss("f1" if name == "f1" else "error-rate")
        parts = 1 if name == "f1" else n
        lifted = list(zip(np.split(rows, parts), np.split(signs, parts), strict=True))
        examples, options = list(zip(x, signs.tolist(), strict=True)), {"c": 0.02, "loss": name}
        return examples, "binary", options, lambda: listed(measures.Labellings(loss), lifted)
    if name == "rank":
        examples = measures.random_queries(rng, [3] * n)
        pairs = [measures.pair_differences(with_bias(lift(x), 0), y) for x, y in examples]
        return examples, name, {"c": 5}, lambda: (hinges(np.concatenate(pairs)), 1 / n)
    if name == "multiclass":
        examples, model = (
            reference.random_classes(rng, n),
            reference.Classes(16, 100 - 100 * np.eye(3)),
        )
        lifted = [(lift([x])[0], y) for x, y in examples]
        return examples, name, {"c": 0.2 if rule[0] else 300}, lambda: listed(model, lifted)
    if name == "multilabel":
        x, on = measures.random_label_sets(rng, n)
        model = measures.LabelSets(3, [(1, 0), (2, 0), (2, 1)], f1=False)
        examples = list(zip(x, as_lists(on), strict=True))
        lifted = list(zip(with_bias(lift(x)), on, strict=True))
        return examples, name, {"c": 5}, lambda: listed(model, lifted)
    examples = reference.random_sequences(rng, n)
    lifted = [(lift(x), y) for x, y in examples]
    return examples, name, {"c": 5}, lambda: listed(reference.Chain(16, 3), lifted)


def explicit_weights(model, width):
    """Sum the support vectors' features."""
    state = model.problem.get_state()
    support = np.zeros((len(state["support.indptr"]) - 1, 3))
    rows = np.repeat(np.arange(len(support)), np.diff(state["support.indptr"]))
    support[rows, state["support.indices"]] = state["support.values"]
    table, rest = np.split(model.w, [len(support) * width])
    return np.append(lift(support).T @ table.reshape(-1, width), rest)


def lifted_examples(name, examples):
    return [(lift(x) if name in ("rank", "sequence") else lift([x])[0], y) for x, y in examples]


@pytest.mark.parametrize("low_rank", [None, 1000], ids=["exact", "all rows as landmarks"])
@pytest.mark.parametrize(
    ("name", "solver", "rule"),
    [
        ("hinge", "coordinate", PLAIN),
        *(("rank", solver, PLAIN) for solver in SOLVERS),
        *((name, *setting) for name in NAMES if name != "rank" for setting in SETTINGS),
    ],
)
def test_the_saved_model_is_the_optimum_on_explicit_features(
    name, solver, rule, low_rank, tmp_path
):
    examples, problem, options, constrain = random_case(name, 8, rule)
    trained = train(examples, problem, solver, rule, low_rank=low_rank, **options, **QUADRATIC)
    trained.save(tmp_path / "model")
    model, (constraints, share) = load(tmp_path / "model"), constrain()
    w = explicit_weights(model, 1 if problem in ("binary", "rank") else 3)
    assert_optimal(replace(model, w=w), constraints, options["c"] * share, rule[1])


@pytest.mark.parametrize(
    ("name", "solver"), [("hinge", "coordinate"), *itertools.product(NAMES, SOLVERS)]
)
def test_more_rows_than_a_working_set_reach_the_linear_optimum(name, solver, tmp_path):
    examples, problem, options, _ = random_case(name, 250 if name in ("rank", "sequence") else 700)
    lifted = lifted_examples(name, examples)
    linear = train(lifted, problem, None, gap=1e-4, **options)
    train(examples, problem, solver, gap=1e-4, **options, **QUADRATIC).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.certificate.converged
    assert model.certificate.primal == pytest.approx(linear.certificate.primal, rel=2e-4)

    unseen = random_case(name, 30)[0]
    w = explicit_weights(model, 1 if problem in ("binary", "rank") else 3)
    expected = replace(linear, w=w).predict(x for x, _ in lifted_examples(name, unseen))
    found = model.predict(x for x, _ in unseen)
    assert found == ([pytest.approx(each) for each in expected] if name == "rank" else expected)


@pytest.mark.parametrize("solver", [None, "n-slack"])
def test_a_query_too_large_for_a_corner_of_the_matrix(solver):
    queries = measures.random_queries(np.random.default_rng(0), [1200, 5, 30])
    options = {"c": 3, "gap": 1e-3, "loss": "swapped-fraction"}
    linear = learn(lifted_examples("rank", queries), "rank", **options).certificate
    found = learn(queries, "rank", solver=solver, **options, **QUADRATIC).certificate
    assert found.converged
    assert found.primal == pytest.approx(linear.primal, rel=2e-3)


@pytest.mark.parametrize("name", ["hinge", "f1", "multiclass", "sequence"])
def test_the_model_does_not_depend_on_the_cache_or_the_threads(name):
    examples, problem, options, _ = random_case(name, 300 if name == "sequence" else 700)
    first, *others = (
        learn(examples, problem, kernel="rbf", cache_size=size, threads=threads, **options)
        for size, threads in [(0, 1), (0.1, 1), (100, 1), (100, 3)]
    )
    for model in others:
        assert model.certificate == first.certificate
        np.testing.assert_array_equal(model.w, first.w)


def test_fewer_landmarks_give_a_higher_objective_and_a_smaller_model():
    examples, problem, *_ = random_case("hinge", 100)
    few, exact = (train(examples, problem, None, kernel="rbf", low_rank=k, c=5) for k in (6, None))
    assert len(few.w) == 6 + 1
    assert few.certificate.dual > exact.certificate.primal


@pytest.mark.parametrize(
    ("name", "solver"), [*itertools.product(NAMES, [None, *SOLVERS]), ("hinge", "coordinate")]
)
@pytest.mark.usefixtures("few_passes")
def test_an_indefinite_kernel_ends_with_a_local_certificate(name, solver):
    examples, problem, options, _ = random_case(name, 30)
    model = learn(examples, problem, solver=solver, kernel="sigmoid", gamma=1, coef0=-1, **options)
    certificate = model.certificate
    assert certificate.kind == "local"
    assert np.isfinite([certificate.primal, certificate.dual, *model.w]).all()
    assert model.w.any()
