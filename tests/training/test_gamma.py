"""-c cv chooses an RBF kernel's γ too."""

import re
from pathlib import Path

import numpy as np
import pytest

import svmstruct_py
from svmstruct_py.training.tuning.gamma import climb

FLAGS = ["--kernel", "rbf", "-c", "cv", "--c-values", "100,1000", "--folds", 2]


@pytest.fixture
def stripes(write):
    """They are far narrower than the default kernel."""
    points = np.random.default_rng(0).uniform(0, 40, 120)
    return write("a", "".join(f"{int(x // 5) % 2} 1:{x:.3f}\n" for x in points))


@pytest.mark.parametrize(("peak", "tried"), [(9, [1, 3, 9, 27]), (0.3, [1, 3, 0.333, 0.111])])
def test_climbing(peak, tried):
    seen = []
    best = climb(1, lambda x: seen.append(x) or -abs(np.log(x / peak)), lambda: False)
    assert (seen, best) == (tried, tried[-2])


def test_the_printed_flags_repeat_the_model(stripes, cli):
    output = cli("learn", *FLAGS, "--checkpoint", "saved", stripes, "model").output
    table = (model := svmstruct_py.load("model")).training["tuning"]
    means = [row["mean"] for row in table["by_gamma"]]
    assert max(table["means"]) == max(means) > means[0]
    assert model.problem.space.kernel.gamma == table["gamma"]
    flags = re.findall("Chosen from the data: (.*)", output)[0].split()
    cli("learn", "--kernel", "rbf", *flags, stripes, "again")
    assert np.array_equal(svmstruct_py.load("again").w, model.w)
    cli("learn", *FLAGS, "--checkpoint", "saved", stripes, "resumed")
    assert Path("resumed").read_bytes() == Path("model").read_bytes()


def test_a_given_gamma_stays(stripes, cli):
    cli("learn", *FLAGS, "--gamma", 0.001, stripes, "model")
    model = svmstruct_py.load("model")
    assert (model.problem.space.kernel.gamma, "by_gamma" in model.training["tuning"]) == (
        0.001,
        False,
    )


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--low-rank", 40]])
def test_a_cluster_chooses_alike(options, stripes, cli):
    cli("learn", *FLAGS, *options, stripes, "alone")
    cli("learn", *FLAGS, *options, "--workers", 2, stripes, "model")
    alone, model = map(svmstruct_py.load, ("alone", "model"))
    assert model.problem.space.kernel == alone.problem.space.kernel
    assert model.problem.space.kernel.gamma > 1
    assert model.certificate.primal == pytest.approx(alone.certificate.primal, rel=0.02)


def test_further_gammas_start_near_the_best_c(monkeypatch, stripes):
    tried = {}

    def scores(trial, c_values, plan, pool):
        """They peak at γ = 3, where the best C is at the end of the first values."""
        tried.setdefault(gamma := trial.settings["gamma"], []).extend(c_values)
        best = {1: 10, 3: 2, 9: 2}[gamma]
        cells = (
            {"score": -abs(np.log(c / best)) - (gamma != 3) / 2, "converged": True}
            for c in c_values
        )
        return {c: [cell] for c, cell in zip(c_values, cells, strict=True)}

    monkeypatch.setattr("svmstruct_py.training.tuning.search._try", scores)
    table = svmstruct_py.learn(stripes, kernel="rbf", c="cv").training["tuning"]
    assert (table["gamma"], table["chosen"]) == (3, 2)
    assert tried[9] == [0.5, 1, 2, 5, 10]
