"""Runs a page of the manual as a reader would: every command and Python block, in order."""

import os
import re
import subprocess
from pathlib import Path

from support import BIN, EXAMPLES


def blocks(text):
    """The (language, code) of each block that is meant to be run."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run_command(line):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    shell = ["bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(shell, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode in ((0, 141) if "| head" in line else (0,)), f"{line}\n{done.stderr}"
    return done


def check_make(line):
    """`make` would run these tests again, or need real data, so its goal only has to exist."""
    if makefile := re.search(r" -f (\S+)", line):
        assert Path(makefile[1]).is_file(), line
        return
    goal = next(word for word in line.split()[1:] if not word.startswith("-"))
    rules = (EXAMPLES.parent / "Makefile").read_text("utf-8")
    assert goal in " ".join(re.findall(r"^(?:\.PHONY:|EXPERIMENTS :=)(.*)", rules, re.M)).split()


def run_page(text, examples=EXAMPLES):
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
                finished.append((line, run_command(line)))
    if hasattr(names.get("model"), "certificate"):
        assert names["model"].certificate.converged
    return finished
