"""Folders, patterns and cuts, with no cluster."""

import gzip
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from support import EXAMPLES
from svmstruct_py.data_formats.datasets import coreference, trees
from svmstruct_py.data_formats.io import boundaries
from svmstruct_py.data_formats.io.shards import Piece

SPLITTER = EXAMPLES / "compounds/splitter.py"


def in_parts(write, name, separator):
    """Write a file as three, one compressed and none with a final line end."""
    examples = (EXAMPLES / name).read_text().strip().split(separator)
    Path("parts").mkdir()
    for number, own in enumerate((examples[:7], examples[7:20], examples[20:])):
        text = separator.join(own).encode()
        write(f"parts/{number}.txt", gzip.compress(text) if number == 1 else text)


@pytest.mark.parametrize("train", ["parts", "parts/*.txt"])
@pytest.mark.parametrize(
    ("name", "separator", "flags"),
    [
        ("recipes/train.conll", "\n\n", []),
        ("shapes/train.dat", "\n", []),
        ("compounds/train.txt", "\n", ["--problem", SPLITTER]),
    ],
)
def test_several_files_are_their_concatenation(cli, write, name, separator, flags, train):
    in_parts(write, name, separator)
    cli("learn", *flags, EXAMPLES / name, "whole")
    cli("learn", *flags, train, "model")
    assert Path("model").read_bytes() == Path("whole").read_bytes()
    scores = []
    for test in (train, EXAMPLES / name):
        cli("classify", *flags, test, "model", "predictions")
        scores.append(cli("evaluate", *flags, test, "predictions").stdout)
    assert scores[0] == scores[1]


def test_a_plug_in_that_reads_a_folder_gets_it_whole(cli, write):
    in_parts(write, "compounds/train.txt", "\n")
    own = 'Source(f"{source.path}/0.txt").lines()'
    plugin = write("plugin.py", SPLITTER.read_text().replace("source.lines()", own))
    assert "Data: 7 examples" in cli("learn", "--problem", plugin, "parts", "model").stderr


def test_errors_name_the_file_and_its_own_line(cli, write):
    write("a.conll", "the D\ncat N")
    write("b.conll", "\nthe D\nold cat N\n")
    assert "b.conll:3: the line has 3 columns" in cli("learn", "*.conll", "m", status=1).stderr
    assert "*.dat: no file matches" in cli("learn", "*.dat", "m", status=1).stderr


@pytest.mark.parametrize("model", ["a.conll", "new.conll"])
def test_a_model_is_not_written_among_the_shards(cli, write, model):
    write("a.conll", "the D\ncat N\n")
    assert "matches *.conll" in cli("learn", "*.conll", model, status=1).stderr
    assert Path("a.conll").read_text() == "the D\ncat N\n"


def test_a_file_named_like_a_pattern_is_itself(cli, write):
    write("a1.conll", "not this\none\n")
    assert "2 tokens" in cli("learn", write("a[1].conll", "the D\ncat N\n"), "model").stderr


@pytest.mark.parametrize(
    ("finder", "text"),
    [
        (boundaries.lines, "# c|*1 1:1||*2 1:1 # c"),
        (boundaries.paragraphs, "-DOCSTART- O||*a A|b B| ||*# c|1 a|2 b||# c||*a A"),
        (boundaries.qid_runs, "*1 qid:1 1:1|# qid:7|2 qid:01 # qid:8|*1 qid:2||1 qid:2|*1 qid:1"),
        (boundaries.record_pairs, "; c|*>a|AC|>b|A|C|*>c|A|>d|C"),
        (trees.example_starts, "*(S|(A a)|(B b)) (S|(A a))||* (S (A a))"),
        (coreference.example_starts, "*#begin document a|a (1)||#end document|*# begin document b"),
    ],
)
def test_examples_start_at_the_stars_however_the_text_arrives(finder, text):
    expected = [number for number, line in enumerate(text.split("|")) if line.startswith("*")]
    lines = [line.removeprefix("*").encode() + b"\n" for line in text.split("|")]
    for size in range(1, len(lines) + 1):
        find, found = finder(), []
        for first in range(0, len(lines), size):
            chunk = b"".join(lines[first : first + size])
            found += [first + chunk.count(b"\n", 0, start) for start in find(chunk)]
        # A comment that a chunk parts from its sentence goes with the one before.
        assert found == expected or (finder is boundaries.paragraphs and found == [2, 7, 12])


def test_pieces_of_a_file_of_several_chunks_add_up_to_it(write):
    text = b"".join(b"%d %s\n" % (number, b"x" * 1000) for number in range(2500))
    whole, ends = Piece.whole(write("long", text)), [0, 1, 1043, 1044, 1045, 2499, None]
    pieces = [whole._replace(skipped=a, end=b) for a, b in pairwise(ends)]
    chunks = [chunk for piece in pieces for chunk in piece.chunks(None)]
    assert b"".join(chunk.text for chunk in chunks) == text
    assert all(int(chunk.text.split()[0]) + 1 == chunk.first_line for chunk in chunks)


def test_one_machine_does_without_dask(write):
    script = f"""
import sys
sys.modules.update(dask=None, distributed=None)
from svmstruct_py.cli import main
for flags in ([], ["--workers", "2"]):
    try:
        main(["learn", *flags, {str(EXAMPLES / "recipes/train.conll")!r}, "model"])
    except SystemExit as end:
        print("status", end.code, "svmstruct_py.training.distributed" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[1:] == ["status 0 False", "status 2 True"]
    assert "pip install 'svmstruct-py[distributed]'" in done.stderr
