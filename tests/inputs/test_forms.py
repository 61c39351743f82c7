"""A file as people really save it gives the same model, predictions and scores as a clean one."""

import bz2
import gzip
import lzma
import os
import re
import subprocess
import unicodedata
from pathlib import Path

import pytest

from support import SVMSTRUCT
from support.scores import measures_in
from support.tasks import TASKS, Task
from svmstruct_py import load


def replacing(pattern, replacement):
    return lambda text: re.sub(pattern, replacement, text, flags=re.MULTILINE)


def on_data_lines(change):
    return replacing(r"^[^#\n].*", lambda match: change(match[0]))


def reverse_pairs(line):
    fields = line.partition("#")[0].split(" ")
    pairs = [field for field in fields if re.fullmatch(r"\d+:\S+", field)]
    return " ".join([field for field in fields if field not in pairs] + pairs[::-1])


EVERYWHERE = {
    "CRLF": replacing("\n", "\r\n"),
    "CR": replacing("\n", "\r"),
    "no final newline": lambda text: text.rstrip("\n"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "trailing spaces": replacing("\n", "  \n"),
    "extra blank lines": lambda text: "\n\n" + text.replace("\n\n", "\n \t\n\n") + "\n\n",
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}
OF_VECTORS = {
    "tabs": on_data_lines(lambda line: line.replace(" ", "\t")),
    "comments": on_data_lines(lambda line: f"  # 1 1:1\n{line} # 2:nan"),
    "blank lines between": replacing("\n", "\n\n"),
    "no leading zero": replacing(r":(-?)0\.", r":\1."),
    "exponents": replacing(r"(?<=\d:)(-?)0\.(\d+)", lambda m: f"{m[1]}{m[2]}E-{len(m[2])}"),
    "ids out of order": on_data_lines(reverse_pairs),
}
OF_IDS = {
    "ids from 0": replacing(r"(?<= )\d+(?=:)", lambda match: str(int(match[0]) - 1)),
    "huge ids": replacing(r"(?<= )\d+(?=:)", lambda match: str(2**63 - 100 + int(match[0]))),
}
OF_QIDS = {"qids with gaps": replacing(r"(?<=qid:)\d+", lambda m: str(int(m[0]) * 2**50))}
OF_COLUMNS = {"tabs": replacing(" +", "\t"), "runs of spaces": replacing(" +", "    ")}
VECTORS = OF_VECTORS | OF_IDS
FORMS = {
    "binary": VECTORS | {"labels as reals": replacing(r"^([-+]?1) ", r"\1.0e0 ")},
    "multiclass": VECTORS,
    "columns": OF_COLUMNS,
    "multilabel": VECTORS | {"a space after the comma": replacing(r"^(\w+),", r"\1, ")},
    "rank": VECTORS | OF_QIDS,
    "bags": VECTORS | OF_QIDS | {"descending qids": replacing(r"(?<=qid:)", "-")},
    "regression": VECTORS,
    "svmhmm": VECTORS | {"descending qids": replacing(r"(?<=qid:)", "-")},
    "conll": OF_COLUMNS | {"document marks": replacing("\n\n", "\n\n-DOCSTART- O\n\n")},
    "conllu": {
        "ranges and empty nodes": replacing(
            r"^1\t.*\n", "1-2\tboth" + "\t_" * 8 + "\n\\g<0>1.1\tnone" + "\t_" * 8 + "\n"
        )
    },
    "trees": {
        "many lines": replacing(r" \(", "\n   ("),
        "no outer bracket": replacing(r"^\( (.*) \)$", r"\1"),
        "ROOT": replacing(r"^\( ", "(ROOT "),
        "TOP": replacing(r"^\( ", "(TOP "),
        "traces and function tags": replacing(r"\(NP ", "(NP (-NONE- *T*-1)) (NP-SBJ=2 "),
    },
    "coreference": {"runs of spaces": replacing("\t", "   ")},
    "pairs": {name: OF_VECTORS[name] for name in ("tabs", "comments", "ids out of order")},
    "fasta": {
        "wrapped lines": replacing(r"^[^>\n].*", lambda m: "\n".join(re.findall(".{1,9}", m[0]))),
        "dots for gaps": replacing(r"^[^>\n].*", lambda match: match[0].replace("-", ".")),
    },
}
CLEAN = {}
pytestmark = pytest.mark.usefixtures("few_passes")


def learn(cli, task, train, model):
    """Any change to the data shows in the first weights. An aligner's first are still 0."""
    stop = ("--gap", 0.3) if task.problem == "align" else ("--max-iterations", 1)
    search = ("--search", "greedy") * (task.problem == "cluster")
    cli("learn", "--threads", 1, "--problem", task.problem, *stop, *search, train, model)


def outcome(cli, write, task, form=str):
    train, test = write("train", form(task.train)), write("test", form(task.test))
    learn(cli, task, train, "model")
    cli("classify", test, "model", "found")
    scores = cli("evaluate", "--json", "--model", "model", test, "found").stdout
    w = load("model").w
    assert w.any()
    return w.tolist(), measures_in(scores)


@pytest.mark.parametrize(
    ("name", "form"), [(name, form) for name in TASKS for form in EVERYWHERE | FORMS[name]]
)
def test_a_form_gives_the_clean_result(name, form, cli, write):
    task, change = TASKS[name], (EVERYWHERE | FORMS[name])[form]
    assert change(task.train) != task.train
    if name not in CLEAN:
        CLEAN[name] = outcome(cli, write, task)
    assert outcome(cli, write, task, change) == CLEAN[name]
    if form in EVERYWHERE:
        write("found", change(Path("found").read_text("utf-8")))
        scores = cli("evaluate", "--json", "--model", "model", "test", "found").stdout
        assert measures_in(scores) == CLEAN[name][1]


@pytest.mark.parametrize("name", ["conll", "conllu", "trees", "coreference", "columns"])
@pytest.mark.parametrize("encoding", ["cp1252", "NFD"])
def test_words_match_across_encodings_and_normal_forms(name, encoding, cli, write):
    accented = replacing(r"(?<=[a-z])e(?=[a-z]*\b(?! document))(?!gin|nd doc|nt\b)", "é\u00a0")
    task = Task(TASKS[name].problem, *map(accented, TASKS[name][1:]))
    expected = outcome(cli, write, task)[1]
    other = unicodedata.normalize("NFD", task.test) if encoding == "NFD" else task.test
    write("other", other.encode("utf-8" if encoding == "NFD" else encoding))
    assert Path("other").read_bytes() != Path("test").read_bytes()
    cli("classify", *["--encoding", encoding] * (encoding != "NFD"), "other", "model", "found")
    scores = cli("evaluate", "--json", "--model", "model", "test", "found").stdout
    assert measures_in(scores) == expected


def test_explicit_zeros_and_lines_without_features(cli, write):
    plain = Task("binary", "1 1:1\n-1 2:1\n1 1:2 3:1\n-1\n", "1 1:1\n-1\n-1 2:1 9:5\n")
    zeros = Task(
        "binary", "1 1:1 2:0\n-1 2:1 3:-0.0\n1 1:2 3:1\n-1 1:0\n", "1 1:1\n-1 3:0\n-1 2:1\n"
    )
    assert outcome(cli, write, zeros) == outcome(cli, write, plain)


@pytest.mark.parametrize("labels", ["0 1", "1 2", "-7 -3", "-1 +1", "no yes", "1 02 3.0", "a é 1"])
def test_classes_come_back_as_they_were_written(labels, cli, write):
    write("train", "".join(f"{label} {k}:1\n" for k, label in enumerate(labels.split())))
    cli("learn", "train", "model")
    found = cli("classify", "train", "model").stdout.splitlines()
    assert [line.split()[0] for line in found] == labels.split()


@pytest.mark.parametrize("first", [0, 1])
def test_label_sets_from_zero_or_one_and_empty_ones(first, cli, write):
    sets = [f"{first},{first + 1}", "", f"{first + 1}"]
    write("train", "".join(f"{labels} {k}:3\n" for k, labels in enumerate(sets, 1)) * 2)
    cli("learn", "train", "model")
    found = cli("classify", "train", "model").stdout.splitlines()
    assert [line.split()[0] for line in found[:3]] == [labels or "-" for labels in sets]


def test_a_querys_lines_may_lie_apart_and_a_test_file_needs_no_qid(cli, write):
    task, lines = TASKS["rank"], TASKS["rank"].test.splitlines(keepends=True)
    expected = outcome(cli, write, task)
    scores = Path("found").read_text()
    bare = write("bare", re.sub(r" qid:\d+", "", task.test))
    assert cli("classify", bare, "model").stdout == scores
    found = outcome(cli, write, task._replace(test="".join(lines[::2] + lines[1::2])))
    assert found[1] == pytest.approx(expected[1])
    assert sorted(Path("found").read_text().split()) == sorted(scores.split())


def test_a_hash_is_a_word_and_a_conllu_word_may_hold_a_space(cli, write):
    for text in (
        "# A\n#tag B\n10\u2009000 C\n",
        "1\tNew York\t_\tA" + "\t_" * 6 + "\n2\t#\t_\tB" + "\t_" * 6 + "\n",
    ):
        assert outcome(cli, write, Task("sequence", text, text))[1]["accuracy"] == 1
        found = Path("found").read_text("utf-8").split("\n")
        assert all(map(str.startswith, found, text.split("\n")))


def test_ambiguous_letters_are_aligned(cli, write):
    text = ">a\nABXZC\n>b\nABXZC\n>c\nZZB-X\n>d\nZZBAX\n"
    assert outcome(cli, write, Task("align", text, text))[1]["q"] == 1


@pytest.mark.parametrize("name", TASKS)
def test_a_pipe_is_read_once(name, cli, write):
    task = TASKS[name]
    expected = outcome(cli, write, task)[0], Path("found").read_text("utf-8")
    paths = []
    for text in task[1:]:
        reader, writer = os.pipe()
        os.write(writer, gzip.compress(text.encode()))
        os.close(writer)
        paths.append(f"/dev/fd/{reader}")
    learn(cli, task, paths[0], "piped")
    assert (load("piped").w.tolist(), cli("classify", paths[1], "piped").stdout) == expected


@pytest.mark.parametrize("locale", ["C", "de_DE.ISO-8859-1"])
def test_any_path_and_any_locale(locale, write):
    folder = Path("données 日本", *["x" * 200] * 3)
    folder.mkdir(parents=True)
    train, model = write(folder / "a b.txt", "été É\nхлеб Ж\n"), folder / ("m" * 250)
    plain = {"LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for command in ("learn", "classify"):
        line = [*SVMSTRUCT, command, train, model]
        done = subprocess.run(line, env=os.environ | plain, capture_output=True, check=True)
    assert done.stdout.decode() == "été É É\nхлеб Ж Ж\n"
    write("found", done.stdout)
    done = subprocess.run([*SVMSTRUCT, "evaluate", train, "found"], env=os.environ | plain)
    assert done.returncode == 0
