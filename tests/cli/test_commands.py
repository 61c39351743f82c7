"""The command-line contract."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import EXAMPLES, SVMSTRUCT

TRAIN, TEST = (EXAMPLES / "recipes" / f"{name}.conll" for name in ("train", "test"))


def test_learn_tells_what_it_chose_and_reports(cli):
    found = cli("learn", "--report", "report", TRAIN, "model")
    report = json.loads(Path("report").read_text())
    assert "Problem: sequence" in found.stderr
    assert f"Chosen from the data: -c {report['c']:g}\n" in found.stderr
    assert "iteration 1:" in found.stderr
    assert f"primal {report['primal']:.7g}" in found.stdout
    assert 0.99 * report["primal"] <= report["dual"] <= report["primal"]
    expected = {
        "certificate": "exact",
        "converged": True,
        "resumed_from_iteration": 0,
        "workers": 1,
    }
    assert report.items() >= expected.items()
    assert len(report["trace"]) == report["iterations"]
    assert report["trace"][-1]["constraints"] == report["constraints"] > 0
    assert report["seconds"] > report["trace"][-1]["seconds"]


def test_the_hard_margin_from_the_shell(cli, write):
    assert not cli("learn", "-q", "-c", "inf", "--report", "report", TRAIN, "model").stderr
    assert json.loads(Path("report").read_text())["c"] == "inf"
    cli("classify", TRAIN, "model", "found")
    assert json.loads(cli("evaluate", "--json", TRAIN, "found").stdout)["accuracy"] == 1
    failed = cli("learn", "-c", "inf", write("train", "a X\n\na Y\n"), "other", status=1)
    assert "not separable" in failed.stderr
    assert not Path("other").exists()


def test_the_same_command_gives_the_same_bytes(cli):
    cli("learn", TRAIN, "first")
    cli("learn", TRAIN, "second")
    assert Path("first").read_bytes() == Path("second").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["learn", "qid", "model"], "--problem"),
        (["learn", "--problem", "other", TRAIN, "model"], "no problem named 'other'"),
        (["learn", "--problem", "none.py", TRAIN, "model"], "does not exist"),
        (["learn", "--loss", "f1", TRAIN, "model"], "--loss must be one of"),
        (["learn", "--label-column", 5, TRAIN, "model"], "no column 5"),
        (["learn", "--encoding", "none", TRAIN, "model"], "no text encoding"),
        (["learn", "--problem", "sequence", "--template", "qid", "qid", "m"], "--template applies"),
        (["evaluate", "qid", "qid"], "--problem"),
    ],
)
def test_bad_usage_exits_2(arguments, message, cli, write):
    write("qid", "1 qid:1 1:1\n2 qid:1 2:1\n")
    assert message in cli(*arguments, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "./train"], "same file"),
        (["train", "link"], "same file"),
        (["--report", "train", "train", "model"], "same file"),
        (["--report", "model", "train", "model"], "same file"),
        (["--template", "train", TRAIN, "train"], "same file"),
        (["train", "missing/model"], "its folder does not exist"),
        ([".", "model"], "all of whose files are read as data"),
        (["train", "."], "this is a folder"),
        (["missing", "model"], "missing: cannot be read"),
    ],
)
def test_bad_paths_are_found_before_training(arguments, message, cli, write):
    Path("link").symlink_to(write("train", TRAIN.read_text()))
    found = cli("learn", *arguments, status=1)
    assert message in found.stderr
    assert "iteration" not in found.stderr
    assert Path("train").read_text() == TRAIN.read_text()


def test_a_late_error_leaves_the_old_predictions_and_no_other_file(cli, write):
    cli("learn", TRAIN, "model")
    good = (TEST.read_text() + "\n") * 400
    found = cli("classify", write("test", good + "a b c\n"), "model", write("out", "old"), status=1)
    assert f"test:{good.count(chr(10)) + 1}: the line has 3 columns" in found.stderr
    assert Path("out").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["model", "out", "test"]


def test_a_terminal_gets_a_bar(write):
    script = "import pty, sys; pty.spawn(sys.argv[1:])"
    command = [sys.executable, "-c", script, *SVMSTRUCT, "learn", TRAIN, "model"]
    shown = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, check=True
    ).stdout
    assert b"\r[" + b" " * 20 + b"] iteration 1:" in shown
    assert b"\r[" + b"#" * 20 + b"]" in shown


def test_the_three_commands_import_nothing_heavy(write):
    script = f"""if True:
        import sys
        from svmstruct_py.cli import main
        train = {str(TRAIN)!r}
        for line in ["learn", train, "m"], ["classify", train, "m", "p"], ["evaluate", train, "p"]:
            main(line, standalone_mode=False)
        sys.exit(bool({{"scipy", "quadprog"}} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
