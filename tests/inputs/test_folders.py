"""Several files read as one data set."""

import gzip
from pathlib import Path

import pytest

from support.scores import measures_in
from support.tasks import TASKS
from svmstruct_py import load
from svmstruct_py.data_formats.io.paths import files_in

QUERIES = ["3 {0} 1:1\n2 {0} 1:0 2:1\n", "1 {0} 1:9\n4 {0} 1:8 3:1\n", "2 {0} 2:1\n1 {0} 3:2\n"]


def folder(write, name, files):
    for path, content in files.items():
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        write(f"{name}/{path}", content)
    return name


@pytest.mark.parametrize("problem", ["rank", "sequence"])
@pytest.mark.parametrize("qid", ["qid:1", ""])
def test_no_qid_spans_two_files(problem, qid, cli, write):
    folder(write, "parts", {f"{k}.dat": text.format(qid) for k, text in enumerate(QUERIES)})
    write("whole", "".join(text.format(f"qid:{k}") for k, text in enumerate(QUERIES)))
    listing = ["--n-best", 2] * (problem == "sequence")

    def results(data):
        tuning = "--validation", data, "--c-values", "1,10"
        cli("learn", "--problem", problem, *tuning, data, "model")
        model = load("model")
        cli("classify", data, "model", "out")
        measures = measures_in(cli("evaluate", "--json", "--model", "model", data, "out").stdout)
        lists = cli("classify", *listing, data, "model").stdout
        return model.w.tolist(), model.training["tuning"], measures, lists

    assert results("parts") == results("parts/*.dat") == results("whole")


def test_links_are_followed_to_each_folder_once(write):
    folder(write, "data", {"a": "", "own/b": ""})
    folder(write, "far", {"c": "", "deep/d": ""})
    links = {"again": "own", "file": "../far/c", "more": "../far/deep", "self": ".", "up": ".."}
    for name, target in links.items():
        Path("data", name).symlink_to(target)
    Path("far/deep/back").symlink_to("../../data")
    assert files_in("data") == ["data/a", "data/file", "data/more/d", "data/own/b"]


@pytest.mark.parametrize("name", ["binary", "columns", "conll", "conllu", "fasta", "pairs"])
def test_paperwork_is_not_trained_on(name, cli, write):
    paperwork = {
        "README": "Training data\n",
        "LICENSE.txt": "MIT License\n\nCopyright someone\nNo warranty\n",
        "docs/about.md": "# About\n",
        "licence-cc.txt": "Share it as you like, with credit.\n",
        "README.gz": gzip.compress(b"Read me\n"),
        "MD5SUMS": "00ff  license.dat\n",
    }
    folder(write, "data", {"license.dat": TASKS[name].train, **paperwork})
    flags = ["--max-iterations", 2, *["--problem", "multiclass"] * (name == "columns")]
    cli("learn", *flags, "data/license.dat", "alone")
    for data in ("data", "data/*"):
        told = cli("learn", *flags, data, "model").stderr
        assert told.count("Left out") == 1
        assert Path("model").read_bytes() == Path("alone").read_bytes()


def test_a_pattern_for_such_files_alone_reads_them(cli, write):
    folder(write, "data", {"a.md": "1 1:1\n", "b.md": "2 2:1\n"})
    assert "2 examples" in cli("learn", "data/*.md", "model").stderr
