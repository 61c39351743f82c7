"""Full and closed standard streams, and hang-ups, on real processes."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import BIN, SVMSTRUCT
from support.tasks import TASKS
from svmstruct_py import load

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
LINES = [
    "svmstruct --help",
    "svmstruct --version",
    "svmstruct learn --help",
    "svmstruct learn -q train new",
    "svmstruct classify train model",
    "svmstruct evaluate -q train predictions",
    "svmstruct inspect model",
    "svmstruct convert model -",
    "svmstruct featurize -q words -",
    "svmstruct check train",
    "svm_learn train new",
    "svm_classify train text new",
    "svm_rank_learn -?",
]


@pytest.fixture
def shell(cli, write):
    cli("learn", write("train", TASKS["binary"].train), "model")
    cli("classify", "train", "model", "predictions")
    cli("convert", "model", "text")
    write("words", "Stir O\nrice B-FOOD\n")

    def shell(line, stdout=subprocess.PIPE):
        done = subprocess.run(
            f"{BIN}/{line}", shell=True, stdout=stdout, stderr=subprocess.PIPE, text=True
        )
        assert not [name for name in os.listdir() if name.startswith(".")]
        return done

    return shell


@pytest.mark.parametrize(
    "line", [f"{line} >/dev/full" for line in LINES] + [f"{line} >&-" for line in LINES[::3]]
)
def test_results_that_cannot_be_written_are_one_error(line, shell):
    done = shell(line)
    *before, last = done.stderr.splitlines()
    assert done.returncode == 1
    assert last.startswith("Error: standard output: cannot be written")
    assert all(line.startswith("Problem: ") for line in before)


@pytest.mark.parametrize("line", ["svmstruct --help", "svmstruct inspect model", "svm_learn -?"])
def test_a_pipe_with_no_reader_ends_quietly(line, shell):
    reader, writer = os.pipe()
    os.close(reader)
    done = shell(line, writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_lost_messages_change_neither_the_work_nor_the_status(redirection, shell):
    done = shell(f"svmstruct learn train new {redirection}")
    assert (done.returncode, done.stdout.split()[0]) == (0, "Converged")
    assert load("new").w.tolist() == load("model").w.tolist()
    for line, status in [("svmstruct learn no m", 1), ("svmstruct learn", 2), ("svm_learn", 2)]:
        done = shell(f"{line} {redirection}")
        assert (done.returncode, done.stdout) == (status, "")


def test_a_closed_stream_matters_only_if_it_is_used(shell):
    assert shell("svmstruct classify train model out <&- >&- 2>&-").returncode == 0
    assert Path("out").read_text() == Path("predictions").read_text()
    done = shell("svmstruct classify - model <&-")
    assert (done.returncode, "standard input: cannot be read" in done.stderr) == (1, True)


@pytest.mark.parametrize(("before", "status"), [(signal.SIG_DFL, 129), (signal.SIG_IGN, 0)])
def test_a_hang_up_ends_a_command_unless_it_is_under_nohup(before, status, shell):
    os.mkfifo("fifo")
    names = set(os.listdir())
    with subprocess.Popen(
        [*SVMSTRUCT, "classify", "fifo", "model", "out"],
        preexec_fn=lambda: signal.signal(signal.SIGHUP, before),
        stderr=subprocess.PIPE,
    ) as process:
        with open("fifo", "w") as fifo:
            print("1 1:1", file=fifo, flush=True)
            process.send_signal(signal.SIGHUP)
        assert (process.wait(60), process.stderr.read()) == (status, b"")
    assert set(os.listdir()) - names == (set() if status else {"out"})
