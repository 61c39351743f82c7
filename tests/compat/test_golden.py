"""The golden cases: we read the originals' models, and reach their optima."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support.text_models import TextModel, lines_of, numbers_in, objective, read_data

COMPARABLE = [
    f"{family}-{name}"
    for family, names in {
        "light": "default c-alphas j b0 poly rbf-default-c cost loo "
        "regression regression-rbf-j rank rank-cost",
        "light620": "linear",
        "multiclass": "w0 w1 w2 w3 w4 o1 p2 l1 rbf",
        "hmm": "t0-e0 t1-e0 t2-e0 t3-e0 t1-e1 t2-e1",
        "perf": "l0 l1 l2-default l2-b0 l2-b10 l3 l4 l5-p l10 rbf",
        "rank": "l1 l2 l1-w4",
    }.items()
    for name in names.split()
]
ALL = [*COMPARABLE, "light-sigmoid", "light-transduction", "hmm-beam", "light620-rank-cost"]
SAME_FOR_ANY_SOLVER = ("Setting", "Constructing", "Training set", "XiAlpha", "Leave-one-out")


@pytest.fixture(scope="module")
def cases(shared):
    folder = shared / "compat" / "golden"
    files = {"train", "test", "model", "predictions", "alphas", "transductive_labels"}
    return {
        case["id"]: case | {key: folder / case[key] for key in files & set(case)}
        for case in json.loads((folder / "cases.json").read_text())
    }


def train(svm, case):
    return svm(case["program"], *case["learn_args"], case["train"], "model").out


def objective_of(case, model):
    arguments = case["learn_args"] + ["-c", case.get("default_C")] * ("default_C" in case)
    return objective(case["program"], arguments, case["train"], model)


def test_no_case_is_left_out(cases):
    assert sorted(ALL) == sorted(cases)
    comparable = {name for name in cases if cases[name]["comparable"]}
    assert comparable == {*COMPARABLE, "light620-rank-cost"}  # whose rule contradicts V6.02's


@pytest.mark.parametrize("name", ALL)
def test_reading(name, cases, svm):
    case = cases[name]
    out = svm(case["classify_program"], *case["classify_args"], case["test"], case["model"]).out
    found, expected = numbers_in("svm_predictions"), numbers_in(case["predictions"])
    assert found == pytest.approx(expected, rel=1e-5, abs=1e-5)
    summary = [line for line in out.splitlines() if not re.match("Read|Class|Runt|NOTE| ", line)]
    assert summary == case["classify_summary"]
    if not name.startswith("light"):  # whose %.8g has no fixed width
        shapes = [
            [re.sub(r"\d", "0", line) for line in lines_of(path)]
            for path in ("svm_predictions", case["predictions"])
        ]
        assert shapes[0] == shapes[1]


@pytest.mark.parametrize("name", COMPARABLE)
def test_training(name, cases, svm):
    case = cases[name]
    assert objective_of(case, case["model"]) == pytest.approx(case["objective"], rel=1e-6)
    out = train(svm, case)
    found = objective_of(case, "model")
    assert case["lower_bound"] * (1 - 1e-5) <= found <= case["objective"] * (1 + 1e-3)
    for printed in re.findall("pval=(.*)", out):
        assert float(printed) == pytest.approx(found, rel=1e-5)

    for line in case["learn_summary"]:
        assert line.startswith(SAME_FOR_ANY_SOLVER) <= (line in out), line
        if case["version"] != "V6.20":  # svm_learn prints the lines of V6.02
            assert re.sub(r"\d+", "0", line) in re.sub(r"\d+", "0", out)

    ours, theirs = TextModel("model"), TextModel(case["model"])
    assert ours.version == theirs.version.replace("V6.20", "V6.02" if "620" in name else "V6.20")
    assert ours.remarks == theirs.remarks
    free = {"b", "count"} if name.startswith("light") else {"b", "count", "documents", "highest"}
    for key in set(theirs.header) - free:
        assert ours.header[key] == theirs.header[key], key


@pytest.mark.parametrize("name", ["light-c-alphas", "light-regression"])
def test_alphas(name, cases, svm):
    train(svm, cases[name])
    found = numbers_in("alphas.out")
    assert found == pytest.approx(numbers_in(cases[name]["alphas"]), abs=0.01)
    assert lines_of("alphas.out") == [f"{alpha:.18g}" for alpha in found[:, 0]]


def test_transduction(cases, svm):
    case = cases["light-transduction"]
    train(svm, case)
    found, expected = numbers_in("labels.out"), numbers_in(case["transductive_labels"])
    np.testing.assert_array_equal(found[:, 1::2], expected[:, 1::2])
    # A support vector's value comes from its α, which the original's -q alone moves by 0.03.
    assert found == pytest.approx(expected, abs=0.04)
    assert len(found) == np.sum(read_data(case["train"]).y == 0)
    value = objective("svm_learn", ["-c", "0.5"], case["train"], "model", found[:, 1])
    assert value == pytest.approx(case["objective"], rel=1e-3)
    assert not Path("trans_predictions").exists()


@pytest.mark.parametrize(("name", "excess"), [("light-sigmoid", 0.001), ("hmm-beam", 0.01)])
def test_inexact_problems_come_close(name, excess, cases, svm):
    train(svm, cases[name])
    assert objective_of(cases[name], "model") <= cases[name]["objective"] * (1 + excess)
