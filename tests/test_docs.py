"""The commands and the Python in the manual work as written."""

import re
import shlex
from pathlib import Path

import pytest

from support import EXAMPLES
from svmstruct_py import compat

ROOT = EXAMPLES.parent
PAGES = sorted(page.stem for page in ROOT.glob("docs/*.md") if "```sh\nsvm" in page.read_text())


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_commands(page, cli):
    Path("examples").symlink_to(EXAMPLES)
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for line in lines:
        if line.startswith("svmstruct "):
            cli(*shlex.split(line)[1:])
        elif line.startswith("svm_"):
            program, *arguments = shlex.split(line)
            assert getattr(compat, program)(arguments) == 0
    assert Path("model").exists()


@pytest.mark.parametrize(
    "page", [f"docs/{name}.md" for name in ("python", "binary", "cluster", "align")]
)
def test_python(page, write):
    Path("examples").symlink_to(EXAMPLES)
    exec(blocks(page, "python")[0], {})
    assert Path("model").exists()
