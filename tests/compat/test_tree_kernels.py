"""SVM-light-TK's golden cases: we read its models, and reach its optima."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import svmstruct_py
from support.text_models import figure, lines_of

COMPARABLE = ["tk-default", "tk-sum", "tk-product", "tk-all-pairs", "tk-regression"]
TREES = "+1 |BT| (S (A a)(B b)) |ET|\n-1 |BT| (S (A a)(B c)) |ET|\n"


@pytest.fixture(scope="module")
def cases(shared):
    folder, files = shared / "compat" / "forks", ("train", "test", "model", "predictions")
    found = json.loads((folder / "cases.json").read_text())
    return {case["id"]: case | {key: folder / case[key] for key in files} for case in found}


def test_no_case_is_left_out(cases):
    assert {name for name in cases if name.startswith("tk-")} == {*COMPARABLE, "tk-d0"}


@pytest.mark.parametrize("name", [*COMPARABLE, "tk-d0"])
def test_reading(name, cases, svm, cli):
    case = cases[name]
    out = svm("svm_classify", case["test"], case["model"]).out
    expected = pytest.approx(np.loadtxt(case["predictions"]), rel=1e-5, abs=1e-5)
    assert np.loadtxt("svm_predictions") == expected
    assert out.splitlines()[3:] == case["classify_summary"]
    cli("convert", case["model"], "ours")
    cli("convert", "ours", "again")
    svm("svm_classify", case["test"], "again")
    assert np.loadtxt("svm_predictions") == expected


@pytest.mark.parametrize("name", COMPARABLE)
def test_training(name, cases, svm):
    case = cases[name]
    flags = dict(zip(case["learn_args"][::2], case["learn_args"][1::2], strict=True))
    out = svm("svm_learn", *case["learn_args"], case["train"], "model").out
    c = float(flags.get("-c") or case["default_C"])
    found = figure(out, "|w|=") ** 2 / 2 + c * figure(out, "loss=")
    assert found == pytest.approx(case["objective"], rel=1e-4)
    assert all(line in out for line in case["learn_summary"] if line.startswith("Setting"))
    assert lines_of("model")[:18] == lines_of(case["model"])[:18]
    svm("svm_classify", case["test"], "model")
    assert np.loadtxt("svm_predictions") == pytest.approx(np.loadtxt(case["predictions"]), abs=2e-3)


@pytest.mark.parametrize(("flags", "value"), [("", 0.60606), ("-N 0", 0.96), ("-N 0 -D 0", 0.56)])
def test_the_original_values(flags, value, svm, write):
    svm(f"svm_learn -t 5 {flags}", write("a", TREES), "model")
    header = lines_of("model")[:18]
    write("model", "\n".join([*header, "2 #", "0 #", "1 |BT| (S (A a)(B b)) |ET|\n"]))
    svm("svm_classify a model")
    assert np.loadtxt("svm_predictions")[1] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("flags", ["-x 1", "-z p", "-i 1", "-D 0", "-C + -S 2 -V A"])
def test_other_modes(flags, cases, svm):
    svm(f"svm_learn -t 5 -c 1 {flags}", train := cases["tk-all-pairs"]["train"], "model")
    svm("svm_classify", train, "model")
    labels = [float(line.split()[0]) for line in lines_of(train)]
    assert np.corrcoef(labels, np.loadtxt("svm_predictions"))[0, 1] > 0.5


def test_refusals(svm, write):
    assert "Give -t 5" in svm("svm_learn", write("a", TREES), status=1).err
    assert "no line has a tree" in svm("svm_learn -t 5 binary", status=1).err
    assert "--kernel precomputed" in svm("svm_learn -t 4 a", status=2).err
    assert "-W must be" in svm("svm_learn -t 5 -W R a", status=2).err
    svm("svm_learn -t 5 a model")
    text = Path("model").read_text()
    for damaged, message in [(text[:-8], "truncated"), (re.sub("T # k", "X # k", text), "damaged")]:
        with pytest.raises(svmstruct_py.InputError, match=message):
            svmstruct_py.load(write("damaged", damaged))
