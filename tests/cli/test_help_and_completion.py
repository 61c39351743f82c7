"""The help pages, the shells' completion, and flags that give way to a plug-in's."""

import os
import re
import shutil
import subprocess
import sys
from itertools import chain
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from support import EXAMPLES
from svmstruct_py import registry
from svmstruct_py.cli import main
from svmstruct_py.cli.command import RESERVED_IN, ProblemCommand, problem_option

SPLITTER = (EXAMPLES / "compounds/splitter.py").read_text()


def complete(line, shell="bash"):
    words = line.split(" ")
    env = {
        "_SVMSTRUCT_COMPLETE": f"{shell}_complete",
        "COMP_WORDS": f"svmstruct {line}",
        "COMP_CWORD": words[-1] if shell == "fish" else str(len(words)),
    }
    result = CliRunner().invoke(main, env=env, prog_name="svmstruct", catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout.split("\n")[:-1] if result.stdout.strip() else []


def sections(text):
    parts = re.split(r"^(\S.*):\n", text, flags=re.MULTILINE)
    flags = (re.findall(r"^  (?:-\w, )?(-[-\w]+)", part, re.MULTILINE) for part in parts[2::2])
    return dict(zip(parts[1::2], flags, strict=True))


def with_option(name):
    return SPLITTER.replace("options = (", f"options = (Option({name!r}, 1, 'Ours.'), ")


@pytest.mark.parametrize("name", main.commands)
def test_each_page_is_a_screen_with_an_example_and_every_flag_is_on_some_page(cli, name):
    text = cli(name, "--help").stdout
    assert f"\n    svmstruct {name} " in text
    assert text.count("\n") <= 42
    found = [flag for flags in sections(text).values() for flag in flags]
    assert len(found) == len(set(found))
    for method in registry.LEARNERS if name == "learn" else ():
        found += chain(*sections(cli(name, "--method", method, "--help").stdout).values())
    options = [each for each in main.commands[name].params if isinstance(each, click.Option)]
    learners = registry.builtin_learners() if name == "learn" else ()
    flags = {option.flag for learner in learners for option in learner.options}
    assert set(found) == {"--help", *flags, *(option.opts[-1] for option in options)}


def test_the_main_options_come_first_and_problems_and_learners_have_their_own_pages(cli):
    text = cli("learn", "--help").stdout
    assert next(iter(sections(text).values()))[:3] == ["--problem", "-c", "--method"]
    assert re.search(r"--problem NAME --help.*\n.*--method svm --help.*\n$", text)
    found = sections(cli("learn", "--help", "--method=generative").stdout)
    assert found["Options of generative"] == ["--smoothing"]
    assert "--beam" in cli("classify", "--problem", "sequence", "--help").stdout
    for problem in registry.builtin_problems():
        found = sections(cli("learn", "--problem", problem.name, "--help").stdout)
        flags = [option.flag for option in problem.options if "learn" in option.commands]
        assert found.popitem() == (f"Options of {problem.name}", flags)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("le", ["plain,learn"]),
        ("learn tr", ["file,tr"]),
        ("classify test model ", ["file,"]),
        ("convert mo", ["file,mo"]),
        ("learn --report r", ["file,r"]),
        ("evaluate --model m", ["file,m"]),
        ("learn --template f", ["file,f"]),
        ("learn --problem multi", ["file,multi", "plain,multiclass", "plain,multilabel"]),
        ("learn --method p", ["plain,perceptron"]),
        ("learn --kernel r", ["plain,rbf"]),
        ("learn --loss ham", ["plain,hamming"]),
        (
            "learn --problem rank --loss ",
            ["plain,swapped-pairs", "plain,swapped-fraction", "plain,ndcg", "plain,map"],
        ),
        ("learn --hori", ["plain,--horizontal"]),
        ("learn --problem rank --hori", []),
        ("learn --seed ", []),
    ],
)
def test_completion(line, expected):
    assert complete(line) == expected


def test_zsh_and_fish():
    assert complete("learn --kernel r", "zsh") == ["plain", "rbf", "_"]
    assert complete("learn --kernel r", "fish") == ["plain,rbf"]


@pytest.mark.parametrize("command", main.commands)
@pytest.mark.parametrize("given", ["--problem own.py", "--problem=own.py:A", "--problem nothing"])
def test_completion_runs_no_plugin(write, command, given):
    write("own.py", "open('ran', 'w').close()")
    assert complete(f"{command} {given} --hel") == ["plain,--help"]
    assert complete(f"{command} {given} --its-own 3 tr") == ["file,tr"]
    assert not Path("ran").exists()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_in_bash():
    script = """
        eval "$(_SVMSTRUCT_COMPLETE=bash_source svmstruct)"
        COMP_WORDS=(svmstruct learn --problem parse --features "") COMP_CWORD=5
        _svmstruct_completion svmstruct
        echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    output = subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path})
    assert output == b"rules spans\n"


def test_a_later_flag_gives_way_to_a_plugins_option(write):
    calls = []

    @click.command("learn", cls=ProblemCommand)
    @problem_option("")
    @click.option("--late", default=7)
    @click.option("--other", "context")
    def learn(late, context, settings, **_):
        calls.append((late, context, settings))

    write("own.py", with_option("late"))
    for line in ("--late 2", "--problem own.py --late 2 --context 3 --other 4"):
        CliRunner().invoke(learn, line, catch_exceptions=False)
    assert calls == [(2, None, {}), (7, "4", {"late": "2", "context": "3"})]
    page = CliRunner().invoke(learn, "--problem own.py --help").stdout
    assert re.findall(r"--late .*", page) == ["--late N                  Ours. [default: 1]"]


@pytest.mark.parametrize("name", ["report", "quiet", "help", "model_path", "squared_slacks"])
def test_the_first_flags_are_still_refused(cli, write, name):
    result = cli("learn", "--problem", write("own.py", with_option(name)), "a", "b", status=1)
    assert f"cannot have an option named {name}" in result.stderr


def test_no_builtin_option_hides_a_flag():
    for name in RESERVED_IN:
        command = main.commands[name]
        assert command.make_context(name, [], resilient_parsing=True).meta["shadowed"] == []


def test_options_of_one_name_are_parsed_alike_so_any_problem_with_one_will_do():
    options = [option for each in registry.builtin_problems() for option in each.options]
    kinds = {(each.name, each.value_type is bool, each.path, *each.commands) for each in options}
    assert len(kinds) == len({each.name for each in options})
    assert [each.name for each in registry.problems_with(["template"])] == ["sequence"]
    assert len(registry.problems_with(["tempalte"])) == len(registry.PROBLEMS)
