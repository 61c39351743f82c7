"""Plug-ins from the shell, and `svmstruct check`."""

import itertools
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.sparse

from support import EXAMPLES, SVMSTRUCT
from support.plugins import plugin_for
from support.reference import Classes, random_classes
from svmstruct_py import HookError, Problem, Source, learn, load, registry

PLUGIN, TRAIN, TEST = (EXAMPLES / "compounds" / n for n in ("splitter.py", "train.txt", "test.txt"))
MARGIN = "find_most_violated_constraint"


@pytest.fixture
def variant(write):
    """Write the example plug-in, with a subclass that changes it."""
    return lambda body: write(
        "p.py", f"{PLUGIN.read_text()}\n\nclass Mine(Splitter):\n    {body}\n"
    )


def test_the_example_runs_as_three_processes(write):
    def run(command, *arguments):
        line = [*SVMSTRUCT, command, "--problem", PLUGIN, *arguments]
        return subprocess.run(line, check=True, capture_output=True).stdout

    run("learn", "--context", "2", TRAIN, "model")
    run("classify", TEST, "model", "predictions")
    assert json.loads(run("evaluate", "--json", TEST, "predictions"))["accuracy"] > 0.8
    model = load("model", PLUGIN)
    assert model.problem.settings == {"context": 2}
    assert "un+" in model.problem.vocabulary
    assert "sun+" not in model.problem.vocabulary


def test_a_model_never_loads_its_plugin(cli, variant):
    cli("learn", "--problem", variant("open('ran', 'w').close()"), TRAIN, "model")
    Path("ran").unlink()
    assert "give the plug-in again" in cli("classify", TEST, "model", status=2).stderr
    assert not Path("ran").exists()
    other = cli("classify", "--problem", PLUGIN, TEST, "model", status=1)
    assert "the model is for the plug-in Mine, not for Splitter" in other.stderr


def test_options_appear_in_the_help_and_are_checked(cli):
    assert "Letters seen" in cli("learn", "--problem", PLUGIN, "--help").stdout
    found = cli("learn", f"--problem={PLUGIN}", "--context", 0, TRAIN, "model", status=2)
    assert "--context must be at least 1" in found.stderr


def test_an_installed_plugin_is_found_by_name(cli, write, monkeypatch):
    Path("mine-1.dist-info").mkdir()
    write("mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    write("mine-1.dist-info/entry_points.txt", "[svmstruct_py.problems]\nsplit = mine:Splitter\n")
    write("mine.py", PLUGIN.read_text())
    monkeypatch.syspath_prepend(Path.cwd())
    cli("learn", "--problem", "split", TRAIN, "model")
    assert (
        cli("classify", "--problem", "split", write("t", "sunflower"), "model").stdout
        == "sun+flower\n"
    )


@pytest.mark.parametrize("output", [(1, ("a", 2.5)), [np.int64(3)], {1: {2}}, "x\ny"])
def test_default_predictions_come_back_equal(output, write):
    text = Problem().format_prediction(None, output)
    assert list(Problem().read_predictions(Source(write("found", text)))) == [output]


def test_an_output_that_is_no_literal_needs_the_hook():
    with pytest.raises(HookError, match="lacks the hook format_prediction"):
        Problem().format_prediction(None, [object()])


def test_predictions_have_a_default_format(cli, variant):
    body = (
        "format_prediction, read_predictions = Problem.format_prediction, Problem.read_predictions"
    )
    options = ["--problem", variant(body)]
    assert "wrong" not in cli("check", *options, TRAIN).stdout
    cli("learn", *options, TRAIN, "model")
    cli("classify", *options, TRAIN, "model", "found")
    assert json.loads(cli("evaluate", "--json", *options, TRAIN, "found").stdout)["accuracy"] > 0.9


FORMS = [
    lambda v: dict(enumerate(v)),
    list,
    tuple,
    scipy.sparse.csr_matrix,
    lambda v: np.repeat(v, 2)[::2],
    lambda v: (np.arange(9), v),
    lambda v: (np.arange(9, dtype=np.uint8), v),
    lambda v: (list(range(9)), v.tolist()),
    lambda v: (np.arange(18, dtype=np.int32) // 2, np.repeat(v / 2, 2)),
]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_psi_gives_the_same_model(form):
    examples = random_classes(np.random.default_rng(0), 12)
    plain = plugin_for(Classes(3, 1 - np.eye(3)))
    other = type("Other", (plain,), {"psi": lambda self, x, y: form(plain.psi(self, x, y))})
    found, expected = (learn(examples, each, max_iterations=1).w for each in (other, plain))
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("problem", "data"),
    [(PLUGIN, TRAIN), ("sequence", "recipes/train.conll"), ("multiclass", "shapes/train.dat")],
)
def test_check_passes_sound_problems(problem, data, cli):
    lines = cli("check", "--problem", problem, "--examples", 3, EXAMPLES / data).stdout.splitlines()
    assert len(lines) >= 9
    assert all(line.startswith("ok") for line in lines)


@pytest.mark.parametrize(
    ("body", "hook", "cause"),
    [
        ("def loss(self, y, z): return 1", "loss", "true output has loss 1"),
        ("def loss(self, y, z): return -1.0", "loss", "0 or more"),
        ("def psi(self, x, y): return {self.size_psi: 1}", "psi", "out of the range"),
        ("def psi(self, x, y): return {0: float('nan')}", "psi", "not finite"),
        ("def psi(self, x, y): return [1, 2]", "psi", "its shape is (2,)"),
        ("def init_model(self, examples): pass", "init_model", "must set size_psi"),
        ("def classify(self, x, w): return 0", "classify", "less than"),
        ("def classify(self, x, w): return None", "classify", "returned None"),
        ("def classify(self, x, w): w[0] = 1", "classify", "read-only"),
        (f"def {MARGIN}(self, x, y, w): return y", MARGIN, "less than"),
        (f"def {MARGIN}(self, x, y, w): return self.classify(x, w)", MARGIN, "less than"),
        (f"def {MARGIN}_slack(self, x, y, w): return y", f"{MARGIN}_slack", "less than"),
        ("def initial_constraints(self, examples): return [1]", "initial_constraints", "must give"),
        ("def log_partition(self, x, w): return 0, {}", "log_partition", "below the score"),
        ("def log_partition(self, x, w): return 1e4, {0: 1}", "log_partition", "not the slope"),
        ("def log_partition(self, x, w): return 1.0", "log_partition", "a number and a vector"),
        ("def event_groups(self): return [0]", "event_groups", "for each weight"),
        ("def get_state(self): return {'a': {1}}", "get_state, set_state", "nor JSON"),
        ("def get_state(self): return {'a': {1: 2}}", "get_state, set_state", "as strings"),
        ("def get_state(self): return {'vocabulary': []}", "get_state, set_state", "differs"),
        (
            "def format_prediction(self, x, y): return x",
            "format_prediction, read_predictions",
            "changed",
        ),
    ],
)
def test_check_names_the_wrong_hook(body, hook, cause, cli, variant):
    found = cli("check", "--problem", variant(body), "--examples", 10, TRAIN, status=1)
    wrong = [line for line in found.stdout.splitlines() if line.startswith("wrong")]
    assert len(wrong) == 1
    assert wrong[0].startswith(f"wrong   {hook}: ")
    assert cause in wrong[0]


def test_a_search_declared_inexact_is_excused_and_gives_an_estimate(cli, variant):
    plugin = variant(f"exact = False\n    def {MARGIN}(self, x, y, w): return 1 if y != 1 else 2")
    assert f"inexact {MARGIN}:" in cli("check", "--problem", plugin, "--examples", 5, TRAIN).stdout
    assert "(estimate)" in cli("learn", "--problem", plugin, TRAIN, "model").stdout


@pytest.mark.parametrize(
    ("options", "hook"),
    [([], ""), (["--rescaling", "slack"], "_slack"), (["--squared-slacks"], "_general")],
)
def test_a_missing_hook_is_named(options, hook, cli, variant):
    plugin = variant(f"{MARGIN}_general = Problem.{MARGIN}_general")
    found = cli("learn", "--problem", plugin, *options, TRAIN, "model", status=1)
    assert f"lacks the hook {MARGIN}{hook}." in found.stderr


def test_an_exception_names_the_hook_and_its_line(cli, variant):
    plugin = variant("def loss(self, y, z): return 1 / 0")
    line = len(Path(plugin).read_text().splitlines())
    found = cli("learn", "--problem", plugin, TRAIN, "model", status=1)
    assert f"p.py:{line}: the hook loss raised ZeroDivisionError" in found.stderr
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def broken(:", "SyntaxError"),
        ("options = (Option('seed', 1),)", "cannot have an option named seed"),
        ("def __init__(self, **settings): pass", "must call super().__init__"),
    ],
)
def test_a_plugin_that_cannot_start(body, message, cli, variant):
    assert message in cli("learn", "--problem", variant(body), TRAIN, "model", status=1).stderr


@pytest.mark.parametrize(
    ("psi", "told"),
    [
        ((np.array([9]), np.ones(1)), "the index 9, out of the range"),
        (([-1], [1.0]), "the index -1, out of the range"),
        ({2**70: 1}, "must give"),
        ({0.5: 1}, "must give"),
        ((np.ones(1), np.ones(1)), "not whole numbers"),
        (([0, 1], [1.0]), "the shapes of the pair"),
        ((np.arange(2), np.ones(3)), "the shapes of the pair"),
        (np.full(9, np.inf), "not finite"),
        (np.ones((3, 3)), "its shape is"),
        (None, "its shape is"),
    ],
)
def test_a_faulty_psi_is_named_also_late_in_a_run(psi, told):
    plain, calls = plugin_for(Classes(3, 1 - np.eye(3))), itertools.count()

    class Late(plain):
        def psi(self, x, y):
            return psi if next(calls) > 30 else super().psi(x, y)

    with pytest.raises(HookError, match=f"the hook psi .*{told}"):
        learn(random_classes(np.random.default_rng(0), 12), Late)


def test_an_exception_in_a_search_names_its_line(cli, variant):
    plugin = variant(f"def {MARGIN}(self, x, y, w): return 1 / 0")
    line = len(Path(plugin).read_text().splitlines())
    found = cli("learn", "--problem", plugin, TRAIN, "model", status=1)
    assert f"p.py:{line}: the hook {MARGIN} raised ZeroDivisionError" in found.stderr


@pytest.mark.parametrize("name", ["cached.py", "json.py", "no-name.py"])
def test_a_plugins_module_can_be_found_by_its_name_in_the_next_run(name, write):
    """A cache such as Numba's holds that name."""
    write(name, PLUGIN.read_text())
    names = []
    for _ in range(2):
        with mock.patch.dict(sys.modules), mock.patch.object(sys, "path", [*sys.path]):
            names += [registry.find_problem(name).__module__ for _ in range(2)]
            assert sys.modules[names[0]].__file__ == name
            assert sys.modules["json"] is json
    assert len(set(names)) == 1
    assert (names[0] == "cached") == (name == "cached.py")


@pytest.mark.slow
def test_hooks_that_numba_has_cached(write):
    pytest.importorskip("numba")
    code = PLUGIN.read_text().replace("return float(y != candidate)", "return differ(y, candidate)")
    write(
        "jit.py",
        f"{code}\nimport numba\ndiffer = numba.njit(cache=True)(lambda a, b: 1.0 * (a != b))\n",
    )
    for _ in range(2):
        subprocess.run([*SVMSTRUCT, "learn", "--problem", "jit.py", TRAIN, "model"], check=True)
    assert list(Path("__pycache__").glob("jit*.nbi"))
    subprocess.run([sys.executable, "-c", "import jit; jit.differ(1, 2)"], check=True)
