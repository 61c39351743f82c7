"""The last release's manual runs against this code, on that release's example files.

It needs the git history: `make test ARGS="-m slow tests/test_released_docs.py"`.
"""

import subprocess

import pytest

from support import EXAMPLES
from support.manual import blocks, run_page

pytestmark = pytest.mark.slow

RELEASE = "f04664a"
# The only exceptions allowed: (page, its text, the text after the step, the step in CHANGELOG.md).
UPGRADES = []
# The blocks of these pages are fragments, which take such lines for granted.
CONTEXT = {
    "docs/decoding.md": "from svmstruct_py import load\nmodel = load('model')\n",
    "docs/plugins.md": "from svmstruct_py import Option\n",
}


def git(*arguments):
    command = ["git", "-C", EXAMPLES.parent, *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout


def released_pages():
    try:
        return git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").decode().split()
    except (OSError, subprocess.CalledProcessError):
        reason = f"the release's commit {RELEASE} is not in this checkout"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]


@pytest.fixture(scope="module")
def released_examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-xC", folder], input=git("archive", RELEASE, "examples"), check=True)
    return folder / "examples"


@pytest.mark.parametrize("page", released_pages())
def test_commands_and_python_run(page, released_examples, write):
    text = git("show", f"{RELEASE}:{page}").decode()
    if not blocks(text):
        pytest.skip("the page has nothing to run")
    for upgraded, before, after, step in UPGRADES:
        if upgraded == page:
            assert before in text
            assert step in (EXAMPLES.parent / "CHANGELOG.md").read_text("utf-8")
            text = text.replace(before, after)
    text = text.replace("```python\n", "```python\n" + CONTEXT.get(page, ""))
    run_page(text, released_examples)
