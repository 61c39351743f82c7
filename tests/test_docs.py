"""The commands and the Python in the manual work as written."""

import re
import shlex
from pathlib import Path

import pytest

from support import EXAMPLES

ROOT = EXAMPLES.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/sequence.md", "docs/multiclass.md", "docs/plugins.md"]
)
def test_commands(page, cli):
    Path("examples").symlink_to(EXAMPLES)
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for line in lines:
        if line.startswith("svmstruct "):
            cli(*shlex.split(line)[1:])
    assert Path("model").exists()


def test_python(write):
    exec(blocks("docs/python.md", "python")[0], {})
    assert Path("model").exists()
