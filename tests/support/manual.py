"""Runs a page of the manual as a reader would: every command and Python block, in order."""

import os
import re
import subprocess
from pathlib import Path

from click.testing import CliRunner

from support import BIN, EXAMPLES
from svmstruct_py.cli import main

# A command of ours in plain words, and what the shell then does with its output.
PLAIN = re.compile(r"svmstruct (?!.*--workers)([\w ./=,:+-]+?)( [|>] .*)?")


def blocks(text):
    """The (language, code) of each block that is meant to be run."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run_command(line, stdin=None):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    shell = ["bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(shell, input=stdin, env=environment, capture_output=True, text=True)
    assert done.returncode in ((0, 141) if "| head" in line else (0,)), f"{line}\n{done.stderr}"
    return done


def run_here(line):
    """Most of a small command's time would go to starting its process."""
    if not (match := PLAIN.fullmatch(line)):
        return run_command(line)
    done = CliRunner().invoke(main, match[1].split(), catch_exceptions=False)
    assert done.exit_code == 0, f"{line}\n{done.stderr}"
    return run_command(f"cat{match[2]}", done.stdout) if match[2] else done


def check_make(line):
    """`make` would run these tests again, or need real data, so its goal only has to exist."""
    if makefile := re.search(r" -f (\S+)", line):
        assert Path(makefile[1]).is_file(), line
        return
    goal = next(word for word in line.split()[1:] if not word.startswith("-"))
    rules = (EXAMPLES.parent / "Makefile").read_text("utf-8")
    assert goal in " ".join(re.findall(r"^(?:\.PHONY:|EXPERIMENTS :=)(.*)", rules, re.M)).split()


def run_page(text, examples=EXAMPLES, run=run_command):
    """Run a page in the current folder, and return each command with its finished process."""
    Path("examples").symlink_to(examples)
    names, finished = {}, []
    for language, code in blocks(text):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            if line.startswith("make "):
                check_make(line)
            else:
                finished.append((line, run(line)))
    if hasattr(names.get("model"), "certificate"):
        assert names["model"].certificate.converged
    return finished
