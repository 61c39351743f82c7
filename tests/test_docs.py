"""The commands and the Python in the manual work as written."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support import BIN, EXAMPLES
from svmstruct_py import compat

ROOT = EXAMPLES.parent
FIRST_PAGES = ["README.md", "docs/tutorial.md"]
PAGES = sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines()]


@pytest.mark.parametrize("page", FIRST_PAGES)
def test_every_command_runs_in_a_shell(page, write):
    """`make` would run this test again, so those lines must be ones that CI runs."""
    Path("examples").symlink_to(EXAMPLES)
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for line in commands(page):
        if line.startswith("make "):
            assert line.partition("#")[0].strip() in (ROOT / ".ci/run").read_text().splitlines()
            continue
        shell = ["bash", "-o", "pipefail", "-c", line]
        done = subprocess.run(shell, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode in ((0, 141) if "| head" in line else (0,)), line + done.stderr
        assert done.stdout or line.endswith("predictions")
        assert "Warning" not in done.stderr
    assert Path("predictions").exists()


@pytest.mark.parametrize(
    "page",
    [
        p
        for p in PAGES
        if p not in FIRST_PAGES and any(b.startswith("svm") for b in blocks(p, "sh"))
    ],
)
def test_commands(page, cli):
    Path("examples").symlink_to(EXAMPLES)
    for line in commands(page):
        if line.startswith("svmstruct "):
            cli(*shlex.split(line)[1:])
        elif line.startswith("svm_"):
            program, *arguments = shlex.split(line)
            assert getattr(compat, program)(arguments) == 0
        elif line.startswith(("head ", "tail ")):
            subprocess.run(["bash", "-c", line], check=True)
    assert Path("model").exists()


@pytest.mark.parametrize("name", ["tutorial", "python", "binary", "cluster", "align"])
def test_python(name, write):
    Path("examples").symlink_to(EXAMPLES)
    exec(blocks(f"docs/{name}.md", "python")[0], names := {})
    assert names["model"].certificate.converged


@pytest.mark.parametrize("page", ["README.md", "examples/README.md", *PAGES])
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`(?!\]\()", "", (ROOT / page).read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
        assert not anchor or anchor in slugs, f"{path}#{anchor}"
