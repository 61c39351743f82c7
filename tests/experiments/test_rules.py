"""The experiments' Make rules, on made-up data."""

import contextlib
import importlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import EXAMPLES, SVMSTRUCT
from support.made_up_data import write_data
from svmstruct_py import cli
from svmstruct_py.inspection import plots

ROOT = EXAMPLES.parent
SMALL_GRIDS = ["PRICES=1", "COST_FACTORS=4 1", "F1_CS=100 10", "MIN_COUNTS=1 3", "SVM_CS=100"]


def make(*arguments, file="experiments/Makefile", status=0):
    """A surrounding `make test` must pass nothing on."""
    done = subprocess.run(
        ["make", "-C", ROOT, "--no-print-directory", "-f", file, *arguments],
        env={k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "ARGS", "LONG")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done


class Folder:
    def __init__(self, path):
        self.data, self.out, self.code = path / "data", path / "out", path / "code"
        self.settings = [f"DATA={self.data}", f"OUT={self.out}", f"CODE={self.code}", *SMALL_GRIDS]

    def make(self, *arguments, status=0):
        return make(f"PYTHON={sys.executable}", *self.settings, *arguments, status=status)

    def due(self, *arguments):
        """Return the names of the files that make would make."""
        return set(re.findall(r"rm -f \S*/(\S+) ", self.make("-n", *arguments).stdout))

    def make_here(self, *arguments):
        """Run make's commands, with Python's in this process, since there are hundreds."""
        script = []
        for line in [*self.make("-n", *arguments).stdout.splitlines(), None]:
            if line and not line.startswith(sys.executable):
                script.append(line)
                continue
            subprocess.run(["sh", "-ec", "\n".join(script)], check=True, cwd=ROOT)
            script = []
            if line:
                line, _, output = line.partition(" > ")
                _, _, module, *words = shlex.split(line)
                main = (
                    cli.main if module == "svmstruct_py" else importlib.import_module(module).main
                )
                with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as printed:
                    assert not main(words, standalone_mode=False), line
                    printed.flush()
                Path(output or os.devnull).write_bytes(printed.buffer.getvalue())


def new_folder(path):
    folder = Folder(path)
    write_data(folder.data)
    folder.code.touch()
    return folder


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = new_folder(tmp_path_factory.mktemp("experiments"))
    folder.settings += ["LEARN=--threads 1", "LEARN.mentions-30-lp=--max-iterations 1"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        # The pictures have tests of their own, and would take most of the time.
        for name in ("evaluation", "learning"):
            patch.setattr(plots, name, lambda path, *_: Path(path).touch())
        patch.setattr(os, "fsync", lambda _: None)
        folder.make_here()
    return folder


def test_the_page_and_what_is_done_again(finished):
    page = (finished.out / "results.md").read_text()
    assert len(re.findall("^## ", page, re.MULTILINE)) == 7
    gaps = [line for line in page.splitlines() if "–" in line or "{" in line]
    assert [line[:26] for line in gaps] == [
        "| OCR letters, `--kernel r",
        "| Penn sample, up to 40 wo",
    ]
    pictures = re.findall(r"!\[.*\]\((.*)\)", page)
    assert len(pictures) == sum(p.read_text().count("![") for p in ROOT.glob("experiments/pages/*"))
    assert all((finished.out / name).exists() for name in pictures)
    scores = json.loads((finished.out / "runs/trees-pcfg.scores").read_text())
    assert f"| our PCFG | {100 * scores['exact_match']:.2f} | {100 * scores['f1']:.2f} |" in page

    def run(name, *endings):
        return {f"{name}.{ending}" for ending in ("predictions", "scores", *endings)}

    pages = {"accuracy.md", "results.md"}
    assert finished.due() == set()
    assert finished.due("-W", finished.data / "mq2008/test.txt") == pages | run("mq2008", "png")
    assert finished.due("LEARN.scene=-c 5") == pages | run("scene", "model")
    assert {"ocr-rbf.model", *pages} <= finished.due("LONG=1")
    assert len(finished.due("-W", finished.code)) > 200
    assert {name for name in finished.due("reuters", "PRICES=1 2") if "predictions" in name} == {
        *(
            f"reuters-cost-2-{f}{half}.predictions"
            for f in "41"
            for half in ("", "-half-1", "-half-2")
        ),
        *(
            f"reuters-{svm}-{way}.predictions"
            for svm in ("plain", "cost")
            for way in ("shared", "each")
        ),
        "reuters-plain-2.predictions",
    }


def test_a_failed_step_leaves_nothing_and_missing_data_is_named(tmp_path):
    folder = new_folder(tmp_path)
    for each in set(folder.data.iterdir()) - {folder.data / "mq2008"}:
        shutil.rmtree(each)
    assert "has none of the data for reuters" in folder.make("reuters", status=2).stderr
    page = (folder.out / "reuters.md").read_text()
    assert "reuters21578.tar" in page.partition("Skipped")[2]
    assert "![" not in page

    scores = folder.out / "runs/mq2008.scores"
    folder.make("-j2", scores)
    assert "up to date" in folder.make(scores).stdout
    scores.with_suffix(".scores.command").unlink()
    assert folder.due(scores) == {scores.name}
    scores.with_suffix(".predictions").write_text("damaged\n")
    folder.make(scores, status=2)
    assert not scores.exists()


def test_a_treebank_of_ones_own(tmp_path):
    folder = Folder(tmp_path)
    folder.code.touch()
    (tmp_path / "wsj").mkdir()
    tree = Path(shutil.copy(EXAMPLES / "sentences/train.mrg", tmp_path / "wsj"))
    given = f"ARGS=--train {tree.parent} --test=examples/sentences/test.mrg --max-length 7"
    short = folder.out / "data/trees.train"
    commands = folder.make("-n", "parsing", given).stdout
    assert f"experiments.parsing 7 {tree.parent} {short}" in commands
    same = [f"TREEBANK={tree.parent} examples/sentences/test.mrg", "MAX_LENGTH=7"]
    assert folder.make("-n", "parsing", *same).stdout == commands
    folder.make(short, *same)
    assert (folder.due(short, *same), folder.due(short, *same, "-W", f"{tree}")) == (
        set(),
        {short.name},
    )
    for arguments, message in [
        ("ARGS=--train README.md", "give both"),
        ("ARGS=--train no --test README.md", "no does not exist"),
        ("ARGS=--tset x", "cannot have --tset"),
        ("DATA=my data", "a space"),
    ]:
        assert message in folder.make("parsing", arguments, status=2).stderr


def test_the_example_grid(tmp_path):
    settings = [f"SVMSTRUCT={shlex.join(SVMSTRUCT)}", f"OUT={tmp_path}", "LOSSES=f1"]
    table = make(*settings, "CS=100", file="examples/grid/Makefile").stdout.splitlines()[-1]
    assert re.fullmatch(r"f1_100 +f1 +\d\d\.\d\d%", table)
    more = make("-n", *settings, "CS=100 1000", file="examples/grid/Makefile").stdout
    assert re.findall(r"learn -q (.*) examples", more) == ["--loss f1 -c 1000"]
