"""The optimum lies between the primal and the dual that SVM-light, -perf and -rank reached."""

import json
from pathlib import Path

import pytest

FREE = "--bias free"
# svm_learn's C is the price of one example's hinge loss: ours is n/100 times that.
FLAGS = {
    "light-c-alphas": f"-c 15 {FREE}",
    "light-j": f"-c 0.75 --cost-factor 3 {FREE}",
    "light-b0": "-c 1.5 --bias none",
    "light-cost": f"-c 0.75 --cost-factor 2 {FREE}",
    "light-poly": f"-c 0.15 --kernel polynomial --degree 2 --gamma 0.5 --coef0 1 {FREE}",
    "perf-l0": "-c 5 --loss zero-one",
    "perf-l1": "-c 1 --loss f1",
    "perf-l2-default": "-c 20",
    "perf-l2-b0": "-c 1 --loss error-rate --bias none",
    "perf-l2-b10": "-c 1 --loss error-rate --bias-value 10",
    "perf-l3": "-c 1 --loss prbep",
    "perf-l4": "-c 1 --loss precision-at-k",
    "perf-l5-p": "-c 1 --loss recall-at-k --k 78",
    "perf-l10": "-c 1 --loss roc-area",
    "perf-rbf": "-c 0.3 --loss error-rate --kernel rbf --gamma 0.2 --bias none",
    "rank-l1": "-c 3 --problem rank",
    "rank-l2": "-c 50 --problem rank --loss swapped-fraction",
    "rank-l1-w4": "-c 0.1 --problem rank --solver 1-slack",
}


@pytest.mark.parametrize("name", FLAGS)
def test_the_primal_is_within_the_golden_bounds(name, shared, cli):
    folder = shared / "compat" / "golden"
    case = next(c for c in json.loads((folder / "cases.json").read_text()) if c["id"] == name)
    flags = [*FLAGS[name].split(), "--gap", 1e-4, "--report", "report"]
    cli("learn", *flags, folder / case["train"], "model")
    report = json.loads(Path("report").read_text())
    assert case["lower_bound"] * (1 - 1e-5) <= report["primal"] <= case["objective"] * (1 + 1e-3)
    assert report["dual"] <= case["objective"] * (1 + 1e-5)
