"""A kernel that is given as a matrix or a function trains as the built-in one that it equals."""

import pickle

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score

import svmstruct_py
from svmstruct_py import Error, UsageError
from svmstruct_py.estimators import BinaryClassifier, Ranker

X, Z = np.random.default_rng(0).normal(size=(2, 30, 3))
CLASSES = (X[:, 0] * X[:, 1] > 0) + (X[:, 2] > 1) * 1
CLOSE = {"c": 100, "gap": 1e-5, "threads": 1}


def gaussian(a, b):
    return np.exp(-0.5 * ((a[:, None] - b) ** 2).sum(axis=2))


def letters(a, b):
    return [[len(set(x) & set(z)) for z in b] for x in a]


def learn(inputs, labels, problem, **options):
    return svmstruct_py.learn(zip(inputs, labels, strict=True), problem, **CLOSE | options)


def lines_of(labels, rows, serials=None):
    heads = [""] * len(rows) if serials is None else [f" 0:{k}" for k in serials]
    entries = ("".join(f" {j}:{x!r}" for j, x in enumerate(row, 1)) for row in rows.tolist())
    return "".join(f"{y}{head}{x}\n" for y, head, x in zip(labels, heads, entries, strict=True))


@pytest.mark.parametrize("problem", ["binary", "multiclass", "regression", "rank"])
def test_a_matrix_and_a_function_equal_the_kernel(problem, write):
    def parted(rows):
        return np.split(rows, 5) if problem == "rank" else rows

    labels = parted(CLASSES % 2 if problem == "binary" else CLASSES)
    known = learn(parted(X), labels, problem, kernel="rbf", gamma=0.5)
    for kernel, train, test in [(gaussian, X, Z), ("precomputed", gaussian(X, X), gaussian(Z, X))]:
        model = learn(parted(train), labels, problem, kernel=kernel)
        assert model.certificate.primal == pytest.approx(known.certificate.primal, rel=1e-4)
        model.save("model")
        again = svmstruct_py.load("model", **({"kernel": kernel} if callable(kernel) else {}))
        expected = np.array(known.predict(parted(Z)))
        assert np.array(again.predict(parted(test))) == pytest.approx(expected, abs=0.05)


def test_libsvm_files_in_any_order_and_in_folds(cli, write):
    order, labels = np.random.default_rng(1).permutation(30), CLASSES % 2
    write("train", lines_of(labels[order], gaussian(X, X)[order], order + 1))
    write("test", lines_of(labels, gaussian(Z, X), [0] * 30))
    write("x", lines_of(labels[order], X[order]))
    write("z", lines_of(labels, Z))
    flags = ["-c", "cv", "--c-values", "1,10", "--folds", 3, "--gap", 1e-5]
    ours = cli("learn", "--kernel", "precomputed", *flags, "train", "model").stdout
    theirs = cli("learn", "--kernel", "rbf", "--gamma", 0.5, *flags, "x", "rbf").stdout
    assert "<- best" in ours
    assert ours.splitlines()[:3] == theirs.splitlines()[:3]
    cli("classify", "test", "model", "found")
    cli("classify", "z", "rbf", "expected")
    assert np.loadtxt("found") == pytest.approx(np.loadtxt("expected"), abs=0.03)
    cli("evaluate", "train", "found")
    assert "example " in cli("inspect", "model").output
    assert "have 3 kernel values, but had 30" in cli("classify", "z", "model", "p", status=1).output
    assert (
        "30 by 3, not square" in cli("learn", "--kernel", "precomputed", "x", "m", status=1).output
    )
    assert "--kernel precomputed" in cli("learn", "train", "m", status=1).output

    from_file = svmstruct_py.learn("x", kernel=gaussian, **CLOSE).certificate.primal
    assert from_file == pytest.approx(
        learn(X, labels, "binary", kernel=gaussian).certificate.primal, rel=1e-4
    )


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (gaussian(X, Z), {"kernel": "precomputed"}, "not symmetric"),
        (gaussian(X, X) * np.nan, {"kernel": "precomputed"}, "finite"),
        ([{0: 31, 1: 1}] * 30, {"kernel": "precomputed"}, "serial number 31"),
        (X, {"kernel": lambda a, b: 1.0}, "a matrix of that shape"),
        (X, {"kernel": lambda a, b: gaussian(a, b) * np.inf}, "not finite"),
        (X, {"kernel": gaussian, "scale": "standard"}, "no features"),
        (X, {"kernel": "tree"}, "an input is text"),
    ],
)
def test_refusals(inputs, options, message):
    with pytest.raises(Error, match=message):
        learn(inputs, CLASSES, "multiclass", **options)


def test_a_model_holds_its_inputs_and_never_the_function(cli):
    words, labels = ["abc", "abd", "bcd", "xyz", "wxy", "wyz"], list("aaaxxx")
    learn(words, labels, "binary", kernel=letters).save("model")
    assert svmstruct_py.load("model", kernel=letters).predict(["cab", "zw"]) == ["a", "x"]
    assert "a Python function" in cli("inspect", "model").output
    with pytest.raises(UsageError, match="give it again"):
        svmstruct_py.load("model").predict(["cab"])
    with pytest.raises(UsageError, match="other values"):
        svmstruct_py.load("model", kernel=lambda a, b: np.ones((len(a), len(b))))


def test_estimators():
    options, labels = {"C": 10, "gap": 1e-6, "scale": "none"}, CLASSES % 2
    scores = [
        cross_val_score(BinaryClassifier(kernel=kernel, gamma=1 / 3, **options), x, labels, cv=2)
        for kernel, x in [("rbf", X), ("precomputed", rbf_kernel(X)), (rbf_kernel, X)]
    ]
    assert scores[0].tolist() == scores[1].tolist() == scores[2].tolist()
    fitted = BinaryClassifier(kernel=rbf_kernel).fit(X, labels)
    again = pickle.loads(pickle.dumps(fitted))
    assert again.predict_proba(Z) == pytest.approx(fitted.predict_proba(Z))
    matrix = BinaryClassifier(kernel="precomputed").fit(rbf_kernel(X), labels)
    assert matrix.predict_proba(rbf_kernel(Z, X)) == pytest.approx(again.predict_proba(Z), abs=0.01)


def test_a_ranker_takes_a_matrix_whose_queries_are_mixed():
    options, qid = {"C": 1, "gap": 1e-5, "scale": "none"}, np.arange(30) % 3
    matrix = Ranker(kernel="precomputed", **options).fit(gaussian(X, X), CLASSES, qid)
    known = Ranker(kernel="rbf", gamma=0.5, **options).fit(X, CLASSES, qid)
    assert matrix.predict(gaussian(Z, X)) == pytest.approx(known.predict(Z), abs=0.03)
