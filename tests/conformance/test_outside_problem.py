"""A problem from another package gets what the built-in ones have, from five methods."""

import json
from pathlib import Path

import numpy as np
import pytest

import svmstruct_py
from support.outside import GRADES, REVIEWS
from support.outside.grades import Grades
from svmstruct_py.core.problem import Capability

PROBLEM = "--problem", GRADES


@pytest.fixture
def train(write):
    return write("reviews.txt", REVIEWS)


def test_it_is_tuned_saved_and_scored(cli, train):
    assert "by mean_loss over 5 folds" in cli("learn", *PROBLEM, "-c", "cv", train, "m").stderr
    cli("classify", *PROBLEM, train, "m", "found")
    assert Path("found").read_text().split() == [line[0] for line in REVIEWS.splitlines()]
    Path("found").write_text("0\n" * 60)
    assert "1.5" in cli("evaluate", *PROBLEM, train, "found").stdout


def test_it_is_inspected(cli, train):
    cli("learn", *PROBLEM, train, "m")
    assert json.loads(cli("inspect", *PROBLEM, "--json", "m").stdout)["size"] == (4 + 7 + 3) * 4


def test_it_resumes_from_a_checkpoint(cli, train):
    flags = *PROBLEM, "-c", 100, "--gap", 1e-6
    cli("learn", *flags, "--checkpoint", "saved", "--max-iterations", 2, train, "m")
    assert "Resum" in cli("learn", *flags, "--checkpoint", "saved", train, "m").stderr
    cli("learn", *flags, train, "direct")
    resumed, direct = (svmstruct_py.load(name, GRADES).w for name in ("m", "direct"))
    np.testing.assert_allclose(resumed, direct, atol=0.02)


def test_a_cluster_finds_the_same_optimum(cli, train):
    pytest.importorskip("distributed")
    cli("learn", *PROBLEM, "-c", 10, "--gap", 1e-3, train, "one")
    cli("learn", *PROBLEM, "-c", 10, "--gap", 1e-3, "--workers", 2, train, "two")
    one, two = (svmstruct_py.load(name, GRADES) for name in ("one", "two"))
    assert two.problem.words == one.problem.words
    assert two.certificate.primal == pytest.approx(one.certificate.primal, rel=2e-3)


def test_its_class_learns_from_pairs_in_memory():
    model = svmstruct_py.learn([(["bad"], 0), (["so-so"], 1), (["good"], 2)], Grades, c=100)
    assert model.predict([["good", "unseen"], ["bad"]]) == [2, 0]


def test_its_capabilities_follow_from_its_methods():
    offered = [each for each in Capability if Grades().lacks(each) is None]
    assert offered == [Capability.ORACLE, Capability.INFERENCE]
