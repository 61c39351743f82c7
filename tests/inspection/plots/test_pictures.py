"""Plots are read back as SVG, whose text stays text."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import EXAMPLES
from svmstruct_py.core.certificate import Iteration
from svmstruct_py.inspection import plots

TRACE = [Iteration(k, 100 + 1e9 / 100**k, 100 - 1 / k, 1.0, k, k / 10) for k in range(1, 7)]
AWKWARD = ["$", "$\\frac$", "_x", "<s>", "名词", "a&b"]


def texts(path="plot.svg"):
    found = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(element.itertext()) for element in found]


@pytest.fixture
def tagged(write):
    return write("gold", "".join(f"word {label}\n" for label in [*AWKWARD, "a\x7fb", "$"]))


@pytest.mark.parametrize(
    ("trace", "shown"),
    [
        (TRACE, {"Gap", "dual: 99.8333", "200", "1e6"}),
        (TRACE[:1], {"Gap"}),
        ([replace(step, primal=None) for step in TRACE], {"primal", "dual: 99.8333"}),
        ([replace(step, primal=0.0, dual=0.0) for step in TRACE], {"primal: 0"}),
        ([replace(TRACE[0], finished=1.0)], {"Objective, summed over the labels finished"}),
        ([Iteration(1, None, None, 0.0, 0, 0.1, mistakes=0)], {"Mistakes on the training data"}),
        ([], {"This run had no iterations to draw."}),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_training(trace, shown, write):
    plots.training("plot.svg", trace)
    assert shown <= set(texts())


def test_tuning(write):
    folds = [[0.1, 0.5, 0.3], [0.3, 0.7, 0.5]]
    plots.tuning("plot.svg", [1, 100, 1e4], [0.2, 0.6, 0.4], folds, "$f_1$", 100, TRACE)
    assert {"chosen: 100", "mean of 2 folds", "$f_1$", "1e4", "Gap"} <= set(texts())
    plots.tuning("plot.svg", [1], [0.2], [], "f1", None, [])
    assert {"held out", "Choice of C (each label has its own)"} <= set(texts())


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_the_same_picture_has_the_same_bytes(name, start, write, monkeypatch):
    contents = set()
    for date in ("0", "1000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", date)
        plots.training(name, [Iteration(1, None, None, 0.0, 0, 0.1, mistakes=3)])
        contents.add(Path(name).read_bytes())
    assert [content[: len(start)] for content in contents] == [start]


@pytest.mark.parametrize(
    ("data", "options", "title"),
    [
        ("shapes/test.dat", [], "Confusion matrix"),
        ("pumps/test.dat", [], "Precision and recall"),
        ("search/test.dat", ["--problem", "rank"], "Interpolated precision and recall"),
        ("search/test.dat", ["--problem", "regression"], "Predicted and true values"),
        ("sentences/test.mrg", [], "By label (number true)"),
        ("stories/test.conll", [], "By measure"),
        ("peptides/test.fasta", [], "Alignments by reference pairs found"),
    ],
)
def test_each_problem_has_a_picture(data, options, title, cli):
    cli("learn", *options, "--max-iterations", 2, EXAMPLES / data, "model")
    cli("classify", EXAMPLES / data, "model", "found")
    plain = cli("evaluate", *options, EXAMPLES / data, "found").stdout
    assert cli("evaluate", *options, "--plot", "plot.svg", EXAMPLES / data, "found").stdout == plain
    assert title in texts()


@pytest.mark.filterwarnings("error::UserWarning")
def test_labels_stay_text(tagged, cli):
    assert not cli("evaluate", "-q", "--plot", "plot.svg", tagged, tagged).stderr
    assert all(texts().count(label) == 2 for label in [*AWKWARD, "a\\x7fb"])


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_character_that_no_font_has(tagged, cli, monkeypatch):
    from matplotlib.font_manager import fontManager

    own = [font for font in fontManager.ttflist if font.name.startswith(("DejaVu", "Last"))]
    monkeypatch.setattr(fontManager, "ttflist", own)
    assert "no installed font has 名" in cli("evaluate", "--plot", "a.png", tagged, tagged).stderr


def test_refusals(tagged, cli, write, monkeypatch):
    assert ".png, .svg or .pdf" in cli("evaluate", "--plot", "a.jpg", "no", "no", status=2).stderr
    assert "folder" in cli("evaluate", "--plot", "no/a.png", tagged, tagged, status=1).stderr
    found = write("found.svg", Path(tagged).read_text())
    assert "would be lost" in cli("evaluate", "--plot", found, tagged, found, status=1).stderr
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "'svmstruct-py[plot]'" in cli("evaluate", "--plot", "a.png", "no", "no", status=2).stderr
    assert sorted(os.listdir()) == ["found.svg", "gold"]


def test_a_plugin_has_no_picture(cli):
    plugin, data = EXAMPLES / "compounds/splitter.py", EXAMPLES / "compounds/test.txt"
    cli("learn", "--problem", plugin, "--max-iterations", 1, data, "model")
    cli("classify", "--problem", plugin, data, "model", "found")
    result = cli("evaluate", "--problem", plugin, "--plot", "a.png", data, "found", status=2)
    assert "nothing to draw" in result.stderr


def test_matplotlib_is_imported_late_and_its_settings_take_no_part(tagged, write):
    write("matplotlibrc", "text.usetex: True\n")
    script = """
import sys
from svmstruct_py.cli import main
main(["evaluate", "gold", "gold"], standalone_mode=False)
assert "matplotlib" not in sys.modules
main(["evaluate", "--plot", "plot.svg", "gold", "gold"])
"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"MPLBACKEND": "no"}
    )
    assert "_x" in texts()
