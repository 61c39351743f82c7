"""The losses of QuaPy's SVM-perf, in the programs and by name."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.measures import quantification_loss
from support.samples import SAMPLES
from support.text_models import TextModel, numbers_in, objective, read_data
from svmstruct_py import learn

NUMBERS = {12: "kld", 13: "nkld", 16: "error-product", 20: "gm", 21: "nae", 22: "q"}
NUMBERS |= {23: "qacc", 24: "qf1", 25: "qgm", 26: "mae", 27: "mrae"}


@pytest.mark.parametrize("name", ["quapy-kld", "quapy-q"])
def test_golden_cases(name, shared, svm, write):
    folder = shared / "compat" / "forks"
    (case,) = (c for c in json.loads((folder / "cases.json").read_text()) if c["id"] == name)
    train, test, theirs = (folder / case[key] for key in ("train", "test", "model"))
    assert "Qb" not in svm("svm_perf_classify", test, theirs, "scores").out
    assert numbers_in("scores") == pytest.approx(numbers_in(folder / case["predictions"]), abs=1e-6)
    marked = write("marked", theirs.read_text().rstrip() + " quantifier\n")
    lines = svm("svm_perf_classify", test, marked).out.splitlines()
    assert lines[-17:] == case["classify_summary"][2:]

    svm("svm_perf_learn", *case["learn_args"], train, "model")
    found = objective("svm_perf_learn", case["learn_args"], train, "model")
    assert case["lower_bound"] * (1 - 1e-5) <= found <= case["objective"] * (1 + 1e-3)
    assert "Qb (F1)" in svm("svm_perf_classify", test, "model").out


@pytest.mark.parametrize(("number", "name"), NUMBERS.items())
def test_a_number_and_its_name_have_one_optimum(number, name, svm):
    svm(f"svm_perf_learn -c 1 -e 1e-7 -w 3 -j 2 -! x -l {number} binary model")
    beta = 2 if name.startswith("q") else None
    model = learn("binary", loss=name, beta=beta, c=1, epsilon=1e-7, threads=1)
    x = read_data("binary").x
    expected = x @ model.w[:-1] + model.w[-1]
    assert TextModel("model").scores(x) == pytest.approx(expected, abs=0.01)


def test_the_loss_is_reported_and_chooses_c(cli, write):
    write("train", SAMPLES["binary"])
    cli("learn", "--loss", "mrae", "-c", "cv", "--c-values", "1,10", "--folds", "2", "train", "m")
    cli("classify", "train", "m", "found")
    truth = read_data("train").y > 0
    found = np.array(
        [float(line.split()[1]) > 0 for line in Path("found").read_text().splitlines()]
    )
    table = np.bincount(2 * ~found + ~truth, minlength=4)
    scores = json.loads(cli("evaluate", "--json", "--model", "m", "train", "found").stdout)
    assert scores["mean_loss"] == pytest.approx(quantification_loss("mrae")(*table))
