"""The svm_* programs on data whose scale, ids or labels are unusual."""

from pathlib import Path

import numpy as np
import pytest

from svmstruct_py import compat


@pytest.fixture
def run(write, capsys, monkeypatch):
    """Run a program that must succeed, within few iterations; return what it printed."""
    monkeypatch.setattr("svmstruct_py.compat.light.learn.MOST_ITERATIONS", 300)

    def run(command):
        name, *arguments = command.split()
        assert getattr(compat, name)(arguments) == 0
        return capsys.readouterr()

    return run


def lines(labels, vectors):
    return "".join(
        f"{label} " + " ".join(f"{k}:{value}" for k, value in enumerate(vector, 1)) + "\n"
        for label, vector in zip(labels, vectors, strict=True)
    )


def predictions():
    return np.array(Path("svm_predictions").read_text().split(), float)


@pytest.mark.parametrize(("offset", "spread", "c"), [(1e6, 1, 1), (0, 1e4, 1e-3)])
def test_a_distant_intercept_is_reached(offset, spread, c, run, write):
    rng = np.random.default_rng(0)
    targets = offset + spread * rng.exponential(size=41)
    write("data", lines(targets, rng.normal(size=(41, 2))))
    assert not run(f"svm_learn -z r -c {c} data").err
    run("svm_classify data svm_model")
    assert np.median(predictions()) == pytest.approx(np.median(targets), abs=spread / 3)


def test_a_gap_of_rounding_alone_ends_the_run(run, write):
    rng = np.random.default_rng(0)
    vectors = rng.integers(0, 1000, (80, 12))
    labels = np.where(vectors[:, 0] > vectors[:, 1], 1, -1)
    write("data", lines(labels, vectors))
    printed = run("svm_learn -c 1 -t 1 data")
    assert not printed.err
    assert "(0 misclassified" in printed.out


def test_transduction_counts_the_labels_it_gave(run, write):
    write("data", "1 1:1\n-1 1:-1\n0 1:-2\n0 1:-3\n0 1:2\n")
    assert "(2 misclassified" in run("svm_learn -c 1 -p 1 data").out


def test_a_ranking_kernel_counts_ids_up_to_its_highest(run, write):
    write("data", "2 qid:1 1:1\n1 qid:1 2:1\n")
    write("test", "0 1:1\n0 1:1 3:1\n0 1:1 4:1\n")
    run("svm_rank_learn -c 1 -t 2 data model")
    run("svm_rank_classify test model")
    assert predictions() / predictions()[0] == pytest.approx([1, np.exp(-1), 1])


@pytest.mark.parametrize("family", ["perf", "rank"])
def test_a_model_with_the_largest_id_is_read_back(family, run, write):
    write("data", f"1 {2**63 - 1}:1\n-1 1:1\n")
    run(f"svm_{family}_learn -c 1 data model")
    run(f"svm_{family}_classify data model")
    assert predictions()[0] > predictions()[1]
