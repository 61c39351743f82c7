"""Signals, kills, pipes and memory limits, on real processes."""

import gc
import gzip
import os
import random
import resource
import select
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest

from support import SVMSTRUCT, allow_interrupts
from support.tasks import TASKS
from svmstruct_py import Source, load
from svmstruct_py.core.model import classify_file
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets import pairs
from svmstruct_py.data_formats.io import streams

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
OLD = b"svmstruct model\nfrom an earlier run"
PATIENCE = 120  # seconds; only a hang takes so long
# AddressSanitizer reserves terabytes, and holds on to freed memory.
unsanitized = pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="sanitized")
# What must arrive of a test file before its first example is known to be whole.
FIRST_END = {
    "bags": "qid:2",
    "conll": "\n\n",
    "conllu": "\n\n",
    "svmhmm": "qid:2",
    "coreference": "#end document",
    "pairs": "qid:14",
    "fasta": ">test2a",
}


def start(*arguments):
    return subprocess.Popen(
        [*SVMSTRUCT, *map(str, arguments)], preexec_fn=allow_interrupts, **PIPES
    )


def train(cli, write, name):
    task = TASKS[name]
    cli("learn", "--problem", task.problem, "--max-iterations", 1, write("train", task.train), "m")
    return task


def balanced_tree(depth):
    return f"(A {balanced_tree(depth - 1) * 2})" if depth else "(x a)"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (TASKS["conll"].train, "--gap 1e-300 --max-iterations 100000000"),
        # One search alone takes far longer than anyone waits for the exit.
        (balanced_tree(9) + "\n(B (x a) (A (x a) (x a)))", "--loss f1 --max-length 600"),
    ],
    ids=["many iterations", "one search"],
)
def test_a_signal_ends_training_and_leaves_the_old_model(content, flags, number, write):
    with start("learn", *flags.split(), write("train", content), write("model", OLD)) as process:
        assert any(line.startswith(b"Chosen from the data: ") for line in process.stderr)
        time.sleep(0.2)
        process.send_signal(number)
        try:
            assert process.wait(20) == 128 + number
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()
    assert (sorted(os.listdir()), Path("model").read_bytes()) == (["model", "train"], OLD)


def test_a_signal_during_one_long_parse_leaves_no_partial_predictions(cli, write):
    cli("learn", "--method", "generative", write("train", balanced_tree(3)), "m")
    write("test", "a/x " * 3000)
    with start("classify", "--marginals", "--max-length", 3000, "test", "m", "out") as process:
        while len(os.listdir()) == 3 and process.poll() is None:
            time.sleep(0.05)
        time.sleep(1)
        process.terminate()
        assert process.wait(20) == 143
    assert sorted(os.listdir()) == ["m", "test", "train"]


def test_a_kill_at_any_moment_leaves_the_old_model_or_the_whole_new_one(cli, write):
    """Counting is over once the data is summed up, so the kills fall around the writing."""
    lines = (f"{k} " + " ".join(f"{j}:1" for j in range(k, 8000, 100)) + "\n" for k in range(100))
    arguments = "learn", "--method", "generative", write("train", "".join(lines))
    cli(*arguments, "new")
    new, rng, found = Path("new").read_bytes(), random.Random(0), set()
    for delay in [0, *(rng.expovariate(100) for _ in range(4)), None]:
        with start(*arguments, write("model", OLD)) as process:
            assert any(line.startswith(b"Data: ") for line in process.stderr)
            process.wait(PATIENCE) if delay is None else time.sleep(delay)
            process.kill()
        found.add(Path("model").read_bytes())
    assert new in found
    assert found <= {OLD, new}


@pytest.mark.parametrize("name", TASKS)
def test_classify_answers_each_example_as_it_arrives(name, cli, write):
    text = train(cli, write, name).test
    expected = cli("classify", write("test", text), "m").stdout_bytes
    first = text.index("\n", text.index(FIRST_END[name]) + 1) if name in FIRST_END else None
    if first is None:
        first = text.index("\n", text.index(next(s for s in text.split("\n") if s[0] != "#")))
    with start("classify", "-", "m") as process:
        process.stdin.write(text[: first + 1].encode())
        process.stdin.flush()
        assert select.select([process.stdout], [], [], PATIENCE)[0]
        early = os.read(process.stdout.fileno(), 1 << 16)
        assert early.strip()
        assert early + process.communicate(text[first + 1 :].encode(), PATIENCE)[0] == expected


def test_a_closed_pipe_ends_quietly(cli, write):
    train(cli, write, "conll")
    with start("classify", "-", "m") as process:
        process.stdout.close()
        process.stdin.write(b"Stir\n\n")
        process.stdin.close()
        assert (process.wait(PATIENCE), process.stderr.read()) == (141, b"")


def test_standard_output_and_named_pipes_take_models_and_predictions(cli, write):
    task = train(cli, write, "conll")
    with start("learn", "--max-iterations", 1, "-", "/dev/stdout") as process:
        write("piped", process.communicate(task.train.encode(), PATIENCE)[0])
    assert load("piped").w.tolist() == load("m").w.tolist()
    os.mkfifo("fifo")
    with start("classify", "train", "m", "fifo") as process:
        assert Path("fifo").read_bytes() == cli("classify", "train", "m").stdout_bytes
        assert process.wait(PATIENCE) == 0
    assert Path("fifo").is_fifo()


@pytest.mark.parametrize("name", TASKS)
def test_classify_keeps_nothing_of_the_batches_that_are_done(name, cli, write, monkeypatch):
    text, held = train(cli, write, name).test + "\n", []
    copies = range(1, 60_000 // len(text) + 2)
    source = Source(write("large", "".join(text.replace("qid:", f"qid:{k}00") for k in copies)))
    model, written = load("m"), 0
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(pairs, "MOST_REMEMBERED", 5)
    size = sum(map(len, classify_file(model, Source("large"), Pool(1), "best", False)))
    tracemalloc.start()
    try:
        for piece in classify_file(model, source, Pool(1), "best", False):
            if (written := written + len(piece)) > size * (0.1, 0.9, 2)[len(held)]:
                # The interpreter's cache of methods holds a varying number of their names.
                getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 25_000


def under_a_memory_cap(command, *arguments):
    return subprocess.run(
        [*SVMSTRUCT, command, "--threads", "2", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def many_labels(n_lines, form):
    return "".join(form.format(k) for k in range(n_lines))


@unsanitized
@pytest.mark.parametrize(
    ("make", "flags", "message"),
    [
        (lambda: gzip.compress(b"1" * (1 << 20)) * 1000, "", "limit of 256 MiB"),
        (lambda: "(A " * 10_001 + "(x a)" + ")" * 10_001, "", "10,000"),
        (lambda: many_labels(20_000, "w{0} L{0}\n"), "", "--min-count"),
        (lambda: many_labels(40_000, "{0} {0}:1\n"), "", "classes would need"),
        (lambda: many_labels(200, "w L{0}\n"), "--transition-order 3", "--transition-order"),
        (lambda: many_labels(40, "w L{0}\n") * 500, "--rescaling slack", "--beam"),
        (lambda: many_labels(3000, "w{0} L{0}\n\n"), "--method crf --support all", "--min-count"),
        (lambda: many_labels(40, "{0},99 1:1\n"), "--pairs all", "at most 22 labels"),
        (
            lambda: many_labels(30_000, "1 {0}:1\n2 1:1\n"),
            "--kernel rbf --low-rank 9000",
            "--low-rank",
        ),
        (lambda: balanced_tree(13), "--max-length 9000", "--max-length"),
        (lambda: (">a\n" + "ACDE" * 20_000 + "\n") * 2, "", "would need"),
        (
            lambda: (
                "#begin document (a)\n" + many_labels(900, "a 0 {0} w (1)\n") + "#end document\n"
            ),
            "--search lp",
            "greedy",
        ),
    ],
)
def test_each_limit_is_named_under_a_memory_cap(make, flags, message, write):
    done = under_a_memory_cap("learn", *flags.split(), write("train", make()), "model")
    assert done.returncode == 1
    assert message in done.stderr.partition("Error: train")[2], done.stderr
    assert not Path("model").exists()


@unsanitized
@pytest.mark.parametrize("problem", ["multiclass", "sequence"])
def test_labels_times_features_need_not_fit_in_memory(problem, write):
    """Each of 1,200 labels has 250 features of its own, so a dense w would take 2.7 GiB."""
    labels = range(1, 1201)
    rows = [" ".join(f"{250 * label + k}:1" for k in range(250)) for label in labels]
    train = write("train", "".join(f"{y} qid:{y} {x}\n" for y, x in zip(labels, rows, strict=True)))
    learn = "learn", "--problem", problem, "--max-iterations", "2", train, "model"
    assert "would need 2.7 GiB" in under_a_memory_cap(*learn, "--solver", "1-slack").stderr
    for command in (learn, ("classify", train, "model", "predictions")):
        assert (done := under_a_memory_cap(*command)).returncode == 0, done.stderr
    lines = Path("predictions").read_text().splitlines()
    assert [int(line.partition(" ")[0]) for line in lines if line] == list(labels)
