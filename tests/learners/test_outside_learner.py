"""One registration gives a learner all that the built-in ones have."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.outside_learner import Pegasos
from support.tasks import TASKS
from svmstruct_py import UsageError, learn, load, registry
from svmstruct_py.learners.crf.learner import Crf

ENTRY = "support.outside_learner:Pegasos"
PEGASOS = ("learn", "--method", "pegasos")
ENDLESS = ("-c", 1, "--gap", 1e-15)


@pytest.fixture
def train(write):
    return write("train", "".join(TASKS["multiclass"].train.splitlines(True)[:40]))


@pytest.fixture(params=["registry", "entry point"])
def registered(request, monkeypatch, tmp_path):
    if request.param == "registry":
        monkeypatch.setitem(registry.LEARNERS, "pegasos", ENTRY)
        return
    (folder := tmp_path / "site" / "pegasos-1.dist-info").mkdir(parents=True)
    (folder / "METADATA").write_text("Name: pegasos\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(f"[svmstruct_py.learners]\npegasos = {ENTRY}\n")
    monkeypatch.syspath_prepend(folder.parent)


@pytest.mark.parametrize("name", ["multiclass", "multilabel", "svmhmm"])
def test_its_bounds_hold_the_optimum_of_the_svm(name, write):
    data = write("train", TASKS[name].train), TASKS[name].problem
    exact = learn(*data, c=0.01, gap=1e-7).certificate
    found = learn(*data, c=0.01, method=Pegasos, step_scale=3).certificate
    assert found.converged
    assert found.dual <= exact.primal * (1 + 1e-9)
    assert exact.dual * (1 - 1e-9) <= found.primal <= 1.0102 * exact.primal


@pytest.mark.usefixtures("registered")
def test_its_option_is_a_flag_and_its_model_can_be_inspected(cli, train):
    assert "--step-scale" in cli(*PEGASOS, "--help").stdout
    cli(*PEGASOS, *ENDLESS, "--max-iterations", 5, "--step-scale", 3, train, "model")
    options = {"c": 1, "gap": 1e-15, "max_iterations": 5, "method": "pegasos"}
    assert load("model").training == {"method": "pegasos", "step_scale": 3, "seed": 0}
    assert np.array_equal(load("model").w, learn(train, step_scale=3, **options).w)
    assert not np.array_equal(load("model").w, learn(train, **options).w)
    assert "pegasos" in cli("inspect", "model").stdout
    assert "at least 1" in cli(*PEGASOS, "--step-scale", 0.5, train, "m", status=2).stderr
    assert "--step-scale" in cli("learn", "--step-scale", 3, train, "m", status=2).stderr
    assert "takes no --solver" in cli(*PEGASOS, "--solver=1-slack", train, "m", status=2).stderr


@pytest.mark.usefixtures("registered")
def test_it_resumes_as_an_unbroken_run_and_keeps_to_a_time(cli, train):
    saving = (*PEGASOS, *ENDLESS, "--checkpoint", "saved", "--report", "report")
    cli(*saving, "--max-iterations", 3, train, "resumed")
    cli(*saving, "--max-iterations", 8, train, "resumed")
    cli(*PEGASOS, *ENDLESS, "--max-iterations", 8, train, "whole")
    assert json.loads(Path("report").read_text())["resumed_from_iteration"] == 3
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()
    refusal = cli(*saving, "--step-scale", 3, train, "other", status=1).stderr
    assert "with no --step-scale, and this run has --step-scale 3.0" in refusal
    assert "longer --max-time" in cli(*PEGASOS, *ENDLESS, "--max-time", 1e-6, train, "m").stderr
    assert load("m").certificate.iterations == 1


@pytest.mark.usefixtures("registered")
def test_it_gets_cross_validation(cli, train):
    cli(*PEGASOS, "-c", "cv", "--c-values", "0.1,1", "--max-iterations", 20, train, "model")
    table = load("model").training["tuning"]
    assert np.shape(table["scores"]) == (5, 2)
    assert load("model").certificate.c == table["chosen"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "method='pegasos' cannot train this problem: it has a kernel"),
        ({"c": np.inf}, "method='pegasos' needs a finite c"),
    ],
)
def test_it_is_not_given_what_it_would_get_wrong(options, message, train):
    with pytest.raises(UsageError, match=message):
        learn(train, method=Pegasos, **options)


def test_probabilities_follow_from_the_learner(train):
    class Renamed(Crf):
        name = "renamed"

    learn(train, method=Renamed).save("model")
    assert load("model").has_probabilities
    assert not learn(train, method=Pegasos, max_iterations=1).has_probabilities
