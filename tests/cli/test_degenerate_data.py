"""Data with little or nothing to learn gets a finite result, or a clear message."""

import math
from pathlib import Path

import pytest

from support.scores import measures_in
from svmstruct_py import load
from svmstruct_py.problems.binary.options import LOSSES

BINARY = [f"--loss {loss}" + " --beta 2" * (loss == "f-beta") for loss in LOSSES] + ["--bias free"]
KERNELS = ["", "--kernel rbf", "--kernel polynomial --low-rank 2"]
ONE_LINE_QUERIES = "1 qid:1 1:1\n2 qid:2 1:1 2:1\n1 qid:2 1:1\n0 qid:3 2:1\n"


@pytest.fixture
def run(cli, write):
    """Learn, classify and evaluate; return the warnings, the predictions and the measures."""

    def run(content, flags):
        warnings = cli("learn", *flags.split(), write("data", content), "model").stderr
        cli("classify", "data", "model", "found")
        measures = measures_in(cli("evaluate", "--json", "--model=model", "data", "found").stdout)
        lines = [line.split() for line in Path("found").read_text().splitlines()]
        certificate, scores = load("model").certificate, [float(line[-1]) for line in lines]
        assert all(map(math.isfinite, [certificate.primal, *scores, *measures.values()]))
        assert certificate.converged
        return warnings, [line[0] for line in lines], measures

    return run


@pytest.mark.parametrize("flags", [*BINARY, *KERNELS[1:], "--bias free --kernel rbf", "-c inf"])
@pytest.mark.parametrize("label", ["-1", "1"])
def test_one_class_is_always_the_answer(label, flags, run):
    warnings, found, measures = run(f"{label} 1:1\n{label} 2:1\n{label} 1:-1\n", flags)
    assert "only one class" in warnings
    assert found == [label] * 3
    assert (measures["accuracy"], measures["f1"]) == (1, label == "1")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("flags", BINARY)
def test_classes_that_cannot_be_told_apart(flags, kernel, run):
    assert run("1 1:1\n-1 1:1\n-1 1:1\n", f"{flags} {kernel}")[2]["roc_area"] == 0.5


@pytest.mark.parametrize("solver", ["coordinate", "n-slack", "1-slack"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_free_bias_when_one_class_costs_nothing(kernel, solver, run):
    flags = f"--bias free --cost-factor 0 --solver {solver} {kernel}"
    assert run("1 1:1\n-1 2:1\n-1 1:-1\n", flags)[1] == ["-1"] * 3


@pytest.mark.parametrize("kernel", KERNELS[:2])
@pytest.mark.parametrize("loss", ["swapped-pairs", "swapped-fraction"])
def test_queries_with_one_line(loss, kernel, run):
    measures = run(ONE_LINE_QUERIES, f"--problem rank --loss {loss} {kernel}")[2]
    assert measures["swapped_pairs"] == 0
    assert measures["map"] == measures["ndcg_at_3"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("kernel", KERNELS[:2])
@pytest.mark.parametrize("loss", ["hamming", "f1", "macro-f1"])
@pytest.mark.parametrize(
    "labels", [["1,2", "1", "1,3"], ["1,2", "", "2,3"], ["7", "", ""], ["1,2"] * 3], ids=str
)
def test_labels_on_every_line_and_lines_without_labels(labels, loss, kernel, run):
    content = "".join(f"{names} {k}:1\n" for k, names in enumerate(labels))
    found = run(content, f"--problem multilabel -c 100 --loss {loss} {kernel}")[1]
    assert found == [names or "-" for names in labels]


@pytest.mark.parametrize(
    ("flags", "content", "message"),
    [
        ("--problem rank", "1 qid:1 1:1\n1 qid:1 2:1\n2 qid:2 1:1\n", "no query has two lines"),
        ("--problem multilabel", "1:1\n2:1\n", "no example has a label"),
        ("--cost-factor 0", "1 1:1\n-1 cost:0 2:1\n", "every example has cost 0"),
        ("--positive 3", "1 1:1\n-1 2:1\n", '--positive is "3", but the classes are'),
        ("--kernel polynomial --gamma 1e9 --degree 50", "1 1:1\n-1 2:1\n", "the kernel overflowed"),
    ],
)
def test_nothing_to_learn(flags, content, message, cli, write):
    found = cli("learn", *flags.split(), write("data", content), "model", status=1)
    assert f"Error: data: {message}" in found.stderr
    assert not Path("model").exists()
