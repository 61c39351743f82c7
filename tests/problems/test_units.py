"""With no options, the units and origins of the data do not decide the result."""

import gzip
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, r2_score
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler
from sklearn.svm import LinearSVC

from svmstruct_py import InputError, learn, load, named_weights
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.estimators import (
    BinaryClassifier,
    MulticlassClassifier,
    MultilabelClassifier,
    SequenceTagger,
)
from svmstruct_py.features.columns import Columns

FACTORS, SHIFTS = np.array([1e6, 1e-5, -3.0, 1.0]), np.array([0, 1.0, 1.7e9, -1000])


def table(n=120, seed=0):
    """Three classes along the first column."""
    rng = np.random.default_rng(seed)
    classes = np.arange(n) % 3
    X = rng.normal(size=(n, 4))
    X[:, 0] += 6 * classes
    return X, classes


def examples_for(problem, X, classes):
    if problem == "cluster":
        sets = []
        for at in range(0, len(X), 6):
            pairs = [(i, j) for j in range(at, at + 6) for i in range(at, j)]
            clusters = [[at + k, at + k + 3] for k in range(3)]
            # A pair has the features of a row of class 0 if it belongs together.
            sets.append(({(i, j): X[3 * (i % 9) + ((j - i) % 3 > 0)] for i, j in pairs}, clusters))
        return sets
    outputs = {
        "binary": (classes > 0).astype(int).tolist(),
        "multilabel": [[0, 1][:k] for k in classes],
        "regression": (10.0 * classes).tolist(),
    }.get(problem, classes.tolist())
    if problem in ("rank", "sequence"):
        order = np.random.default_rng(1).permutation(len(X)).reshape(-1, 4)
        return [(list(X[rows]), classes[rows].tolist()) for rows in order]
    return list(zip(X, outputs, strict=True))


RUNS = [
    *((problem, {}) for problem in ("binary", "multiclass", "multilabel", "rank", "regression")),
    *((problem, {"kernel": "rbf"}) for problem in ("binary", "multiclass", "regression", "rank")),
    *((problem, {"method": "crf"}) for problem in ("binary", "multiclass", "multilabel")),
    ("sequence", {}),
    ("sequence", {"emission_order": 1}),
    ("sequence", {"method": "crf"}),
    ("sequence", {"kernel": "rbf"}),
    ("cluster", {}),
    ("binary", {"loss": "f1"}),
    ("binary", {"loss": "roc-area"}),
    ("binary", {"bias": "free"}),
    ("binary", {"kernel": "polynomial", "low_rank": 30}),
    ("multiclass", {"method": "perceptron"}),
    ("multiclass", {"solver": "factored"}),
    ("multiclass", {"c": "cv", "c_values": [1e4, 1e5], "folds": 2}),
    ("multilabel", {"loss": "macro-f1"}),
]


@pytest.mark.parametrize(("problem", "options"), RUNS, ids=str)
def test_multiplying_and_shifting_columns_changes_no_prediction(problem, options, tmp_path):
    (X, classes), found = table(), []
    for values in (X, X * FACTORS + SHIFTS):
        examples = examples_for(problem, values, classes)
        learn(examples, problem, **options).save(tmp_path / "model")
        found.append(load(tmp_path / "model").predict([x for x, _ in examples]))
    truth = [y for _, y in examples]
    if problem in ("rank", "regression"):
        assert np.ravel(found[1]) == pytest.approx(np.ravel(found[0]), abs=0.02 * np.ptp(found[0]))
        assert np.corrcoef(np.ravel(found[1]), np.ravel(truth))[0, 1] > 0.9
    else:
        assert found[0] == found[1]
        assert np.mean([a == b for a, b in zip(found[1], truth, strict=True)]) >= 0.9


def write_table(write, name, X, labels, qid=""):
    rows = (" ".join(f"{j}:{x!r}" for j, x in enumerate(row, 1)) for row in X.tolist())
    lines = (
        f"{y} {qid and qid % (at // 6)} {row}\n"
        for at, (y, row) in enumerate(zip(labels, rows, strict=True))
    )
    return write(name, "".join(lines))


@pytest.mark.parametrize(
    "flags",
    [
        "--problem multiclass",
        "--problem multiclass --scale none",
        "--problem multiclass --method crf",
        "--problem multilabel",
        "--problem regression",
        "--problem regression --kernel rbf",
        "--problem rank",
        "--problem sequence",
    ],
)
def test_the_printed_flags_repeat_the_choice(cli, write, flags):
    X, classes = table()
    write_table(write, "train", X * FACTORS.clip(-9, 9) + 5, classes + 1, "qid:%d")
    chosen = cli("learn", *flags.split(), "train", "first").stderr.partition("from the data: ")[2]
    again = cli("learn", *flags.split(), *shlex.split(chosen.splitlines()[0]), "train", "second")
    assert "Chosen" not in again.stderr
    assert Path("first").read_bytes() == Path("second").read_bytes()


def test_a_numeric_c_means_the_numbers_as_given():
    X, classes = table()
    X, signs = X * [1, 5, 0.1, 1] + 3, np.where(classes > 0, 1, -1)
    model = learn(zip(X, signs.tolist(), strict=True), "binary", c=2)
    w, bias = model.w[:-1], model.w[-1]
    slacks = np.maximum(1 - signs * (X @ w + bias), 0)
    assert model.certificate.primal == pytest.approx(model.w @ model.w / 2 + 200 * slacks.mean())


def test_a_given_gamma_is_in_the_units_of_the_data():
    X, classes = table()
    model = learn(zip(X, classes.tolist(), strict=True), "multiclass", kernel="rbf", gamma=0.1)
    assert model.problem.settings["scale"] == "none"


def test_standardising_is_that_of_scikit_learn():
    X, classes = table()
    X, options = X * FACTORS + SHIFTS, {"C": 1000, "bias_value": 1, "gap": 1e-9}
    ours = MulticlassClassifier(scale="standard", **options).fit(X, classes)
    theirs = make_pipeline(StandardScaler(), MulticlassClassifier(**options)).fit(X, classes)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=0.05)
    assert X @ ours.coef_.T + ours.intercept_ == pytest.approx(ours.decision_function(X), abs=0.01)


@pytest.mark.parametrize("problem", ["binary", "multiclass", "sequence", "cluster"])
def test_a_model_is_a_good_start_under_scaling(problem):
    X, classes = table()
    examples = examples_for(problem, X * FACTORS + SHIFTS / 1e3, classes)
    first = learn(examples, problem, gap=1e-6)
    second = learn(examples, problem, init=first, max_iterations=1)
    assert second.certificate.primal == pytest.approx(first.certificate.primal, rel=1e-3)


def rows_of(matrix):
    matrix = sparse.csr_array(matrix)
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
    return FeatureRows(*arrays, matrix.shape[1])


def words(n=400):
    rng = np.random.default_rng(0)
    counts = rng.poisson(3 / np.arange(1, 1001) ** 0.9 * rng.gamma(0.3, 3, (n, 1000)))
    return counts.astype(float)


def test_text_is_left_as_it_is():
    counts = words()
    weighted = counts * np.log(len(counts) / np.maximum((counts > 0).sum(axis=0), 1))
    weighted /= np.linalg.norm(weighted, axis=1, keepdims=True)
    for matrix in (counts, weighted, 1.0 * (counts > 0)):
        assert Columns.of(rows_of(matrix)).scaling(centred=True) is None


@pytest.mark.parametrize(("factor", "shift"), [(1e4, 0), (1, 1.7e9), (1e-6, 0), (30, 0), (0.03, 0)])
def test_a_foreign_column_beside_text_is_brought_into_line(factor, shift):
    counts, rng = words(), np.random.default_rng(1)
    rows = rows_of(np.column_stack([counts, shift + factor * rng.normal(size=len(counts))]))
    features, values = Columns.of(rows).scaling(centred=True).apply(rows).entries()
    assert np.array_equal(values[features < 1000], counts[counts > 0])
    assert 0.5 < np.sqrt(np.mean(values[features == 1000] ** 2)) < 2


@pytest.mark.parametrize("seed", range(5))
def test_merged_statistics_are_those_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-2, 3, (30, 40)) * (rng.random((30, 40)) < rng.random(40)) + 0.0
    matrix[:, :10] += 7
    whole = Columns.of(rows_of(matrix)).scaling(centred=True)
    parts = [Columns.of(rows_of(part)) for part in np.split(matrix, [4, 20])]
    merged = Columns.merge(parts).scaling(centred=True)
    assert merged.centres == pytest.approx(whole.centres)
    assert merged.units == pytest.approx(whole.units)


@pytest.mark.parametrize(("size", "offset"), [(1e-7, 0), (1e9, 0), (20, 1.7e12), (1e-7, 48.85)])
def test_regression_follows_the_size_of_its_targets(cli, write, size, offset):
    X = table()[0]
    targets = offset + size * (X[:, 1] + 0.05 * X[:, 2] ** 2)
    write_table(write, "train", X, targets.tolist())
    cli("learn", "--problem", "regression", "train", "model")
    assert (
        r2_score(targets, np.array(cli("classify", "train", "model").stdout.split(), float)) > 0.98
    )


def test_one_wild_target_does_not_widen_the_tube():
    X = table()[0]
    targets = np.append(X[:-1, 1], 1e9)
    model = learn(zip(X, targets, strict=True), "regression")
    assert r2_score(targets[:-1], model.predict(X[:-1])) > 0.98


@pytest.mark.parametrize("estimator", [BinaryClassifier, MulticlassClassifier])
@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"method": "crf"}], ids=str)
def test_neither_rows_of_weight_zero_nor_the_unit_of_weight_move_the_defaults(estimator, options):
    X, classes = table()
    y, fitted = classes > 0, estimator(gap=1e-6, **options)
    expected = fitted.fit(X, y).decision_function(X)
    weights = np.r_[np.full(len(X), 1e-4), np.zeros(60)]
    fitted.fit(np.vstack([X, 1e7 * X[:60]]), np.r_[y, y[:60]], weights)
    assert fitted.decision_function(X) == pytest.approx(expected, abs=0.02 * np.ptp(expected))


def test_the_unit_of_cost_does_not_move_the_default_c(cli, write):
    X, classes = table()
    for name, cost in (("plain", ""), ("priced", "cost:0.0001")):
        write_table(write, "train", X, [f"{k} {cost}" for k in classes])
        cli("learn", "--gap", 1e-6, "train", name)
    assert load("priced").w == pytest.approx(load("plain").w, abs=0.5)


def test_a_loss_over_the_sample_leaves_out_cost_zero(cli, write):
    X, classes = table()
    text = Path(write_table(write, "train", X, classes // 2)).read_text()
    cli("learn", "--loss", "f1", "train", "plain")
    cli("learn", "--loss", "f1", write("train", text + "0 cost:0 1:1e7\n"), "model")
    assert np.array_equal(load("model").w, load("plain").w)


def test_a_mistyped_label_is_named(cli, write):
    X, classes = table()
    write_table(write, "train", X, [*np.where(classes[:-1] > 0, 1, -1), 11])
    assert (
        'train:120: only this line has the label "11"'
        in cli("learn", "train", "model", status=1).stderr
    )
    assert "3 classes" in cli("learn", "--problem", "multiclass", "train", "model").stderr


@pytest.mark.parametrize("problem", ["binary", "multiclass", "multilabel", "rank", "regression"])
def test_test_vectors_are_refused_only_on_clear_evidence(cli, write, problem):
    X, classes = table()
    write_table(write, "train", X, classes // 2, "qid:%d")
    cli("learn", "--problem", problem, "train", "model")
    expected = cli("classify", "train", "model").stdout
    for placeholder in ("?", "NaN", "UNK", "_"):
        write_table(write, "test", X, [placeholder] * len(X))
        assert cli("classify", "test", "model").stdout == expected
    odd = "0 901:1 902:1\n"
    assert len(cli("classify", write("test", odd), "model").stdout.splitlines()) == 1
    write("test", odd + Path("train").read_text())
    assert cli("classify", "test", "model").stdout.endswith(expected)
    for test, message in [
        (write("unknown", 30 * odd), "knows no feature"),
        (write_table(write, "longer", np.hstack([X, X]), classes // 2), "have length 8"),
        (write_table(write, "shorter", X[:, :3], classes // 2), "feature 4 is always missing"),
    ]:
        assert message in cli("classify", test, "model", status=1).stderr
    longer = [[np.ones(5)]] if problem == "rank" else [np.ones(5)]
    with pytest.raises(InputError, match="have length 5"):
        load("model").predict(longer)


def test_the_tagger_follows_the_units_of_named_features():
    X, classes = table()
    tokens = [{"size": 1e6 + 1e-2 * row[0], "noise": 1e5 * row[1]} for row in X]
    sequences, labels = [[token] for token in tokens], classes[:, None].tolist()
    tagger = SequenceTagger().fit(sequences, labels)
    assert tagger.score(sequences, labels) > 0.95
    assert {"size", "noise"} <= {feature for _, feature, _, _ in named_weights(tagger.model_)}


@pytest.mark.parametrize(
    ("estimator", "divisor"), [(BinaryClassifier, 1), (MulticlassClassifier, 2)]
)
def test_the_documented_c_of_two_class_logistic_regression(estimator, divisor):
    X, classes = table()
    theirs = LogisticRegression(C=0.1, fit_intercept=False, tol=1e-9).fit(X, classes > 0)
    ours = estimator(method="crf", bias="none", C=0.1 * len(X) / divisor, gap=1e-10)
    assert ours.fit(X, classes > 0).coef_ == pytest.approx(theirs.coef_, abs=1e-3)


def real_table(shared, name):
    if "/" not in name:
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    with gzip.open(shared / "data" / f"{name}.gz") as file:
        X, y = datasets.load_svmlight_file(file)
    return X.toarray(), y


@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
@pytest.mark.parametrize(
    "name",
    [
        *("iris", "wine", "breast_cancer", "svmguide1/svmguide1"),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("digits", "mil/musk1.dat")),
    ],
)
def test_raw_tables_score_as_with_a_scaler_and_a_linear_svm(shared, name):
    X, y = real_table(shared, name)
    splits = ShuffleSplit(max(min(8000 // len(y), 30), 3), test_size=0.25, random_state=0)
    ours = BinaryClassifier() if len(set(y)) == 2 else MulticlassClassifier()
    theirs = make_pipeline(StandardScaler(), LinearSVC())
    own, peer = (cross_val_score(each, X, y, cv=splits).mean() for each in (ours, theirs))
    assert own >= peer - 0.01


@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_rare_labels_of_unweighted_text_score_as_with_a_linear_svm_each(shared):
    with gzip.open(shared / "data/tasks/reuters.train.svm.gz") as file:
        X, sets = datasets.load_svmlight_file(file, multilabel=True)
    X, Y = X[:2500].sign(), MultiLabelBinarizer().fit_transform(sets[:2500])
    Y = Y[:, np.argsort(-Y.sum(axis=0))[5:30]]
    own, peer = (
        f1_score(
            Y[1500:],
            each.fit(X[:1500], Y[:1500]).predict(X[1500:]),
            average="macro",
            zero_division=0,
        )
        for each in (MultilabelClassifier(), OneVsRestClassifier(LinearSVC()))
    )
    assert own >= peer - 0.01


@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"method": "crf"}], ids=str)
@pytest.mark.parametrize(("wild", "n_wild"), [(-99999, 1), (9999, 6), (1e12, 1)])
def test_a_wild_row_does_not_decide_the_scale(options, wild, n_wild):
    X, classes = table(300)
    inputs, labels = np.vstack([X, np.full((n_wild, 4), wild)]), np.r_[classes > 0, [1] * n_wild]
    assert BinaryClassifier(**options).fit(inputs, labels).score(X, classes > 0) > 0.95


@pytest.mark.parametrize(("wild", "origin"), [(-200, 0), (0, 500)])
def test_a_wild_value_is_pulled_in_for_prediction_as_for_training(wild, origin, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = X @ [1, 1, 0.1]
    X += origin
    X[:6, 2] = wild
    learn(list(zip(X, y, strict=True)), "regression").save(tmp_path / "model")
    found = load(tmp_path / "model").predict(list(X))
    assert np.abs(found - y).max() < 1


def test_a_sparse_table_in_many_units_is_no_text():
    rng = np.random.default_rng(0)
    X = sparse.random(1200, 200, 0.05, "csr", random_state=rng)
    y, scaled = X @ rng.normal(size=200) > 0, X.multiply(10 ** rng.uniform(-2, 2, 200)).tocsr()
    plain, other = (
        BinaryClassifier().fit(Z[:900], y[:900]).score(Z[900:], y[900:]) for Z in (X, scaled)
    )
    assert other >= plain - 0.02 > 0.75


def test_negating_and_shifting_two_valued_columns_changes_no_score():
    X, classes = table()
    X[:, 1:] = X[:, 1:] > [-0.5, 0.5, 1]
    found = [MulticlassClassifier().fit(Z, classes).decision_function(Z) for Z in (X, 7 - 3 * X)]
    assert found[1] == pytest.approx(found[0], abs=1e-6)


@pytest.mark.parametrize("spread", [30, 1e4])
def test_a_feature_whose_level_differs_between_queries_still_ranks(spread):
    rng, grades = np.random.default_rng(0), [0, 1, 2, 3, 4]
    queries = [
        np.column_stack([np.add(grades, rng.normal(0, spread)), rng.normal(size=5)])
        for _ in range(80)
    ]
    model = learn([(query, grades) for query in queries[:40]], "rank")
    assert (np.diff(model.predict(queries[40:])) > 0).all()


def test_many_classes_along_a_line():
    rng, classes = np.random.default_rng(0), np.arange(1000) % 20
    X = 10.0 * classes[:, None] + rng.normal(size=(1000, 1))
    assert MulticlassClassifier().fit(X[:600], classes[:600]).score(X[600:], classes[600:]) > 0.97


def test_a_mistyped_gold_label_is_named(cli, write):
    write("gold", "1 1:1\n-1 1:1\n" * 30 + "11 1:1\n")
    write("said", "1 0.5\n-1 -0.5\n" * 30 + "1 0.5\n")
    assert "gold:61: only this line" in cli("evaluate", "gold", "said", status=1).stderr


@pytest.mark.parametrize("shift", [0, 7])
def test_a_table_of_zeros_and_ones_gives_the_same_scores_in_other_units(shift):
    rng = np.random.default_rng(0)
    X = (rng.random((200, 6)) < [0.1, 0.3, 0.5, 0.7, 0.8, 0.9]).astype(float)
    classes = (X @ rng.normal(size=(6, 3)) + rng.normal(size=(200, 3))).argmax(axis=1)
    plain, other = (
        MulticlassClassifier(gap=1e-9).fit(Z, classes).decision_function(Z)
        for Z in (X, X * [1000, 1, 2, 0.01, 5, 1] + shift)
    )
    assert other == pytest.approx(plain, abs=1e-3)
