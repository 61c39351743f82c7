"""The faults that any format can have, for every problem and command."""

import bz2
import gzip
import itertools
import lzma
import os
import resource
import subprocess
from pathlib import Path

import pytest

from support import SVMSTRUCT
from support.tasks import TASKS

FAMILIES = ["multiclass", "conll", "trees", "coreference", "fasta"]


@pytest.fixture
def trained(cli, write):
    def trained(name):
        task = TASKS[name]
        write("test", task.test)
        cli(
            "learn",
            "--problem",
            task.problem,
            "--max-iterations",
            1,
            write("train", task.train),
            "m",
        )
        cli("classify", "test", "m", "found")
        return task

    return trained


def commands(task):
    return [
        ["learn", "--problem", task.problem, "bad", "out"],
        ["classify", "bad", "m", "out"],
        ["evaluate", "--model", "m", "bad", "found"],
        ["evaluate", "--model", "m", "test", "bad"],
    ]


@pytest.mark.parametrize("name", TASKS)
def test_a_broken_container_is_named_by_every_command(name, trained, cli, write):
    task = trained(name)
    for line in commands(task):
        text = Path("found" if line[-1] == "bad" else "test").read_bytes()
        faults = [
            (module.compress(text)[:-6], ": the archive is cut off") for module in (gzip, bz2, lzma)
        ]
        faults += [(text + b"\0", f":{text.count(10) + 1}: this is not text")]
        faults += [(text.decode().encode("utf-16-le"), ":1: this is not text")]
        for content, message in faults:
            write("bad", content)
            assert f"Error: bad{message}" in cli(*line, status=1).stderr
            assert not Path("out").exists()


@pytest.mark.parametrize("name", TASKS)
def test_an_empty_file_trains_nothing_and_gets_no_predictions(name, trained, cli, write):
    learn, classify, *evaluations = commands(trained(name))
    for content in ("", "\n \n"):
        write("bad", content)
        for line in [learn, *evaluations]:
            assert "bad" in cli(*line, status=1).stderr.split("Error: ")[1]
        cli(*classify)
        assert not Path("out").read_text().strip()
        Path("out").unlink()


@pytest.mark.parametrize("name", TASKS)
def test_predictions_that_end_early_or_late_are_named(name, trained, cli, write):
    trained(name)
    text = Path("found").read_text("utf-8")
    for content in (text[: text.rfind("\n", 0, len(text) // 2) + 1], text + "\n" + text):
        told = cli("evaluate", "--model", "m", "test", write("bad", content), status=1)
        assert told.stderr.split("Error: ")[1].split(":")[1].isdigit(), told.stderr
        assert not told.stdout


@pytest.mark.parametrize(("own", "other"), list(itertools.permutations(FAMILIES, 2)))
def test_a_model_for_another_format_is_refused(own, other, trained, cli, write):
    trained(own)
    told = cli("classify", write("bad", TASKS[other].test), "m", "out", status=1).stderr
    assert told.split("Error: bad:")[1].split(":")[0].isdigit()
    assert not Path("out").exists()


def test_a_model_for_another_problem_is_refused(trained, cli):
    trained("multiclass")
    told = cli("classify", "--problem", "binary", "test", "m", status=1).stderr
    assert "m: the model is for the built-in problem multiclass, not for binary" in told


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("(S (NP (N a))\n(S (N b))\n", 1, "bracket"),
        ("#begin document (a)\na 0 0 He (1\na 0 1 ran -\n#end document\n", 2, "mention"),
        ("#begin document (a)\na 0 0 He -\na 0 1 ran 1)\n#end document\n", 3, "mention"),
        (">a\nAC-G\n>b\nACG\n", 3, "columns"),
        ("labels\n1 1:1\n2 2:1\n3 3:1\n", 1, "title"),
        ("labels\n1,2 1:1\n2,3 2:1\n3 3:1\n", 1, "title"),
    ],
)
def test_a_fault_of_one_format_is_named(content, line, cause, cli, write):
    told = cli("learn", write("bad", content), "out", status=1).stderr
    assert f"Error: bad:{line}: " in told
    assert cause in told
    assert not Path("out").exists()


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_is_found_before_training(cli, write):
    Path("locked").mkdir(0o555)
    told = cli("learn", write("train", TASKS["conll"].train), "locked/model", status=1).stderr
    assert "locked/model: cannot be written" in told
    assert "Data:" not in told


def test_a_folder_that_takes_no_files_is_found_before_training(cli, write):
    told = cli("learn", write("train", TASKS["conll"].train), "train/model", status=1).stderr
    assert "train/model: cannot be written" in told
    assert "Data:" not in told


@pytest.mark.parametrize("line", ["learn train out", "classify test m out"])
def test_no_room_on_the_disk_leaves_the_old_file(line, trained, write):
    trained("conll")
    write("out", Path("m").read_bytes() if line.startswith("learn") else "old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = subprocess.run(
        [*SVMSTRUCT, *line.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Error: out: cannot be written" in done.stderr) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_run_that_stops_early_warns_and_gives_a_model(cli, write):
    told = cli("learn", "--max-iterations", 1, write("train", TASKS["conll"].train), "m").stderr
    assert "Warning: stopped after 1 iteration, before the gap was reached" in told
    cli("classify", "train", "m")
