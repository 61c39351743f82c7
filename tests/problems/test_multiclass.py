import json

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from support import EXAMPLES
from svmstruct_py import learn, load

TRAIN, TEST, COSTS = (EXAMPLES / "shapes" / name for name in ("train.dat", "test.dat", "costs.txt"))


def test_a_prediction_is_the_label_and_then_each_class_score(cli, write):
    cli("learn", "--bias", "none", write("train", "10 0:1\n-1 5:1\n+2 7:1\n2.0 7:2\n"), "model")
    found = cli("classify", write("test", "10 0:2 6:9\n0 5:1 7:0.5\n7:1\n1\n"), "model").stdout
    rows = [line.split() for line in found.splitlines()]
    assert [row[0] for row in rows] == ["10", "-1", "+2", "-1"]
    x = np.array([[2, 0, 0], [0, 1, 0.5], [0, 0, 1], [0, 0, 0]])
    scores = np.array([row[1:] for row in rows], float)
    np.testing.assert_allclose(scores, x @ load("model").w.reshape(3, 3), rtol=1e-7)


def test_classify_never_uses_the_answers(cli, write):
    cli("learn", TRAIN, "model")
    expected = cli("classify", TEST, "model").stdout
    for label in ("", "0"):
        lines = [f"{label} {line.partition(' ')[2]}" for line in TEST.read_text().splitlines()[1:]]
        assert cli("classify", write("test", "\n".join(lines)), "model").stdout == expected
    assert (
        json.loads(cli("evaluate", "--json", TEST, write("p", expected)).stdout)["accuracy"] > 0.8
    )


def test_the_size_of_an_id_costs_nothing():
    small = learn([({1: 1.0}, "a"), ({2: 1.0}, "b"), ({3: 1.0}, "c")], "multiclass")
    large = learn([({0: 1.0}, "a"), ({2**40: 1.0}, "b"), ({2**63 - 1: 1.0}, "c")], "multiclass")
    np.testing.assert_array_equal(small.w, large.w)
    assert large.predict([{2**63 - 1: 1, 2**41: 9}, {2**40: 1, 5: 9}]) == ["c", "b"]


def test_a_named_cost_matrix_equals_the_bare_one(write):
    named = "triangle disc star square\nsquare 200 50 1 0\nstar 1 1 0 1\n"
    named += "disc 100 0 1 50\ntriangle 0 100 1 200\n"
    bare = "0 50 100\n50 0 200\n100 200 0\n"
    models = [
        learn(TRAIN, cost_matrix=path) for path in (COSTS, write("a", named), write("b", bare))
    ]
    assert models[0].certificate == models[1].certificate == models[2].certificate
    assert models[0].certificate != learn(TRAIN).certificate


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("0 1\n1 0\n", "costs:2: the table has 2 rows for 3 classes"),
        ("0 1 1\n1 0\n1 1 0\n", "costs:2: the row has 2 costs, not 3"),
        ("0 1 1\n1 0 -1\n1 1 0\n", 'costs:2: "-1" is not a cost'),
        ("0 1 1\n1 0 1\n1 1 2\n", 'costs:3: predicting "triangle" correctly costs 2'),
        ("disc square\ndisc 0 1\nsquare 1 0\n", 'costs:1: the class "triangle" has no column'),
    ],
)
def test_bad_cost_matrices(table, message, cli, write):
    assert (
        message in cli("learn", "--cost-matrix", write("costs", table), TRAIN, "m", status=1).stderr
    )


def test_one_class_gets_a_warning_and_a_model(cli, write):
    assert (
        "only one class"
        in cli("learn", "--problem", "multiclass", write("train", "3 1:1\n3 2:1\n"), "model").stderr
    )
    assert cli("classify", "train", "model").stdout == "3 0\n3 0\n"


def test_sparse_rows_equal_dense_ones():
    x = np.array([[1.0, 0, 2], [0, 3, 0]])
    dense, sparse = (
        learn(zip(rows, "ab", strict=True), "multiclass") for rows in (x, csr_matrix(x))
    )
    np.testing.assert_array_equal(dense.w, sparse.w)
    assert dense.predict(csr_matrix(x)) == ["a", "b"]
