"""Each of many labels against the rest, and the labels' order by score."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from svmstruct_py import UsageError, learn, load
from svmstruct_py.cli import main
from svmstruct_py.data_formats.datasets.n_best import best_columns

N, WORDS, LABELS = 90, 80, 104


def texts(seed, n=N, n_labels=LABELS):
    """Return counts of words in texts of uneven length, and flags of which each is on somewhere."""
    rng = np.random.default_rng(seed)
    x = (rng.random((n, WORDS)) < rng.uniform(0.01, 0.15, (n, 1))) * 1.0
    on = x @ np.random.default_rng(0).normal(size=(WORDS, n_labels)) > 2.5
    on[rng.integers(n, size=n_labels), np.arange(n_labels)] = True
    return x, on


def examples(x, on):
    inputs = [{int(k) + 1: row[k] for k in np.flatnonzero(row)} for row in x]
    return list(zip(inputs, (np.flatnonzero(row).tolist() for row in on), strict=True))


def objective(table, x, on, price, power):
    slacks = np.maximum(1 - (2 * on - 1) * (x @ table[:-1] + table[-1]), 0)
    return (table**2).sum() / 2 + price * (slacks**power).sum()


def table_of(model):
    table = np.zeros((WORDS + 1, len(model.problem.labels)))
    table[[*model.problem.features.ids - 1, -1]] = model.w.reshape(-1, table.shape[1])
    return table


def liblinear(x, on, price, power):
    own = {"loss": "squared_" * (power - 1) + "hinge", "tol": 1e-7, "max_iter": 10**5}
    fits = [LinearSVC(C=price, dual=True, **own).fit(x, y) for y in on.T]
    table = np.column_stack([np.append(fit.coef_, fit.intercept_) for fit in fits])
    return objective(table, x, on, price, power)


def assert_brackets(model, x, on, power, gap):
    found = model.certificate
    price = found.c / len(x)
    assert found.primal == pytest.approx(objective(table_of(model), x, on, price, power))
    assert found.dual <= liblinear(x, on, price, power) <= found.primal * (1 + 1e-6)
    assert found.converged
    assert found.primal - found.dual <= gap * found.primal


def test_the_default_is_a_squared_hinge_on_rows_of_unit_length(tmp_path):
    x, on = texts(1)
    model = learn(examples(x, on), "multilabel", bias_value=1, threads=1)
    assert_brackets(model, normalize(x), on, 2, 0.01)
    assert np.array_equal(learn(examples(x, on), "multilabel", bias_value=1, threads=3).w, model.w)
    model.save(tmp_path / "model")
    scores = normalize(x) @ table_of(model)[:-1] + table_of(model)[-1]
    inputs = [each for each, _ in examples(7 * x, on)]
    loaded = load(tmp_path / "model")
    assert loaded.predict(inputs) == [np.flatnonzero(row > 0).tolist() for row in scores]
    found = np.array(loaded.n_best(inputs, 2))
    np.testing.assert_allclose(found[:, :, 1], -np.sort(-scores)[:, :2])
    np.testing.assert_allclose(scores[np.arange(N), found[:, 0, 0].astype(int)], scores.max(axis=1))


def test_rare_labels_of_many_words_keep_few_weights():
    rng = np.random.default_rng(0)
    words = rng.integers(1, 4000, (600, 3)).tolist()
    inputs, on = [dict.fromkeys(row, 1.0) for row in words], np.eye(600, 101, dtype=bool)
    model = learn(zip(inputs, (y for _, y in examples(on, on)), strict=True), "multilabel")
    assert np.count_nonzero(model.w) < len(model.w) / 2  # at the optimum, none is 0
    x = np.array([np.isin(model.problem.features.ids, row) for row in words])
    table, found = model.w.reshape(-1, 101), model.certificate
    scores = x @ table[:-1] + model.problem.bias * table[-1]
    slacks = np.maximum(1 - (2 * on - 1) * scores, 0)
    assert found.primal == pytest.approx(model.w @ model.w / 2 + found.c / 600 * (slacks**2).sum())
    assert found.converged
    assert [best[0][0] for best in model.n_best(inputs[:101], 1)] == list(range(101))


def test_a_numeric_c_keeps_the_hinge_and_the_rows_as_given():
    x, on = texts(2)
    model = learn(examples(x, on), "multilabel", c=20, epsilon=0.002)
    assert_brackets(model, x, on, 1, 20 * 0.002 / model.certificate.primal)


@pytest.mark.parametrize(
    ("solver", "n_labels", "gap"),
    [("coordinate", 19, 1e-9), ("n-slack", 3, 1e-3), ("1-slack", 3, 1e-2)],
)
def test_every_solver_finds_the_squared_hinges_optimum(solver, n_labels, gap):
    x, on = texts(3, 40, n_labels)
    options = {"loss": "squared-hinge", "c": 10, "gap": gap, "solver": solver}
    assert_brackets(learn(examples(x, on), "multilabel", **options), x, on, 2, gap)


def test_a_run_goes_on_from_a_checkpoint_or_a_model(tmp_path):
    x, on = texts(4, 40, 19)
    options = {"loss": "squared-hinge", "c": 40, "gap": 1e-5, "problem": "multilabel"}
    saved = {"checkpoint": tmp_path / "state"}
    early = learn(examples(x, on), max_iterations=1, **options, **saved)
    assert not early.certificate.converged
    assert_brackets(learn(examples(x, on), **options, **saved), x, on, 2, 1e-5)
    assert_brackets(learn(examples(x, on), **options, init=early), x, on, 2, 1e-5)


@pytest.mark.parametrize("option", [{"c": np.inf}, {"pairs": "tree"}, {"rescaling": "slack"}])
def test_what_a_squared_hinge_rules_out(option):
    with pytest.raises(UsageError, match=r"squared.hinge"):
        learn(examples(*texts(5, 20, 3)), "multilabel", loss="squared-hinge", **option)


@pytest.mark.parametrize("k", [1, 3, 7, 8])
def test_the_best_columns_are_those_of_a_stable_sort(k):
    scores = np.random.default_rng(k).integers(-2, 2, (50, 7)).astype(float)
    assert np.array_equal(best_columns(scores, k), np.argsort(-scores, kind="stable")[:, :k])


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.stdout


def text_of(x, on, names):
    return "".join(
        (",".join(names[k] for k in labels) or "-" * (not features))
        + "".join(f" {id_}:1" for id_ in features)
        + "\n"
        for features, labels in examples(x, on)
    )


@pytest.mark.parametrize(
    ("names", "lacking", "needs_model"),
    [
        ([str(k) for k in range(20)], True, False),
        ([str(k + 1) for k in range(20)], True, False),
        ([str(3 * k) for k in range(20)], True, False),
        ([f"tag{k:02}" for k in range(20)], True, False),
        (list("abcd"), False, False),
        (list("abcdef"), True, True),
    ],
)
def test_precision_at_k(names, lacking, needs_model, tmp_path):
    train, test, model, found = (tmp_path / name for name in ("train", "test", "model", "found"))
    x, on = texts(6, 60, len(names))
    on[:, 0] = np.arange(60) == 0
    train.write_text(text_of(x, on, names))
    x, on = texts(7, 30, len(names))
    if lacking:  # the first label is neither true nor predicted, and there is an unseen one
        on = np.column_stack([np.zeros(30, bool), on[:, 1:], np.arange(30) < 9 * (not needs_model)])
    test.write_text(text_of(x, on, [*names, "999"]))
    run("learn", "--loss", "squared-hinge", "-c", 10, train, model)
    table = table_of(load(model))
    order = np.argsort(-(x @ table[:-1] + table[-1]), kind="stable")
    hits = np.take_along_axis(on, order, axis=1)
    expected = {f"precision_at_{k}": hits[:, :k].sum() / k / 30 for k in (1, 3, 5)}

    def precisions(*options):
        measures = json.loads(run("evaluate", "--json", *options, test, found))
        return pytest.approx({key: value for key, value in measures.items() if "_at_" in key})

    run("classify", test, model, found)
    sets = [line.split()[0] for line in found.read_text().splitlines()]
    assert precisions("--model", model) == expected
    assert precisions() == ({} if needs_model else expected)
    assert ("--model" in run("evaluate", test, found)) == needs_model

    run("classify", "--n-best", 3, test, model, found)
    lines = [line.split() for line in found.read_text().splitlines()]
    assert [line[0] for line in lines] == sets
    best = [[field.partition("/")[0] for field in line[1:]] for line in lines]
    assert best == np.array(names)[order[:, :3]].tolist()
    del expected["precision_at_5"]
    assert precisions() == expected
