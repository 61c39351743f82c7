"""Another package compiles an oracle against the installed one, and trains with it."""

import importlib
import itertools
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from support import EXAMPLES, reference
from support.optima import GAP, assert_optimal
from svmstruct_py import learn


class Intervals:
    def outputs(self, x):
        return [(0, 0), *itertools.combinations(range(len(x) + 1), 2)]

    def psi(self, x, y):
        return x[slice(*y)].sum(axis=0)

    def loss(self, y, other):
        return float(len(set(range(*y)) ^ set(range(*other))))


def test_the_example_compiles_and_reaches_the_optimum(tmp_path, monkeypatch, cli, write):
    folder = shutil.copytree(
        EXAMPLES / "intervals", tmp_path / "copy", ignore=shutil.ignore_patterns("build", "*.so")
    )
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    subprocess.run(command, cwd=folder, env=os.environ | {"CFLAGS": "-O0"}, check=True)
    monkeypatch.syspath_prepend(folder)
    intervals = importlib.import_module("intervals")

    rng, definition, examples = np.random.default_rng(0), Intervals(), []
    for length in rng.integers(1, 7, 12):
        x = rng.normal(size=(length, 4)) - [1, 0, 0, 0]
        y = tuple(rng.choice(definition.outputs(x)))
        x[slice(*y), 0] += 2
        examples.append((x, y))
    constraints = reference.all_constraints(definition, examples)
    model = learn(examples, intervals.Intervals, c=6, gap=GAP)
    assert_optimal(model, constraints, 6 / len(examples))
    for (x, _), found in zip(examples, model.predict([x for x, _ in examples]), strict=True):
        best = max(model.w @ definition.psi(x, y) for y in definition.outputs(x))
        assert model.w @ definition.psi(x, found) == pytest.approx(best)

    plugin = importlib.import_module("intervals_plugin").IntervalsPlugin
    assert_optimal(learn(examples, plugin, c=6, gap=GAP), constraints, 6 / len(examples))
    write(
        "train", "".join(json.dumps([x.tolist(), np.array(y).tolist()]) + "\n" for x, y in examples)
    )
    code = (folder / "intervals_plugin.py").read_text()
    assert (
        "ok      compiled_oracle" in cli("check", "--problem", write("a.py", code), "train").stdout
    )
    wrong = write("b.py", code.replace("return len(set", "return 2 * len(set"))
    assert "wrong   compiled_oracle" in cli("check", "--problem", wrong, "train", status=1).stdout
