"""The commands and the Python in the manual work as written, and its links lead somewhere."""

import re

import pytest

from support import EXAMPLES
from support.manual import blocks, run_command, run_here, run_page

ROOT = EXAMPLES.parent
FIRST_PAGES = ["README.md", "docs/guide/tutorial.md"]
MANUAL = sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))
PAGES = ["README.md", "CHANGELOG.md", "examples/README.md", *MANUAL]


def read(page):
    return (ROOT / page).read_text("utf-8")


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.S | re.M)


def links(page):
    """The (file, anchor) of each relative link, written inline or as a reference."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    targets = re.findall(r"\]\(([^)]*)\)", text) + re.findall(r"^\[.*\]: (\S+)", text, re.M)
    for target in targets:
        if not re.match(r"https?://", target):
            path, _, anchor = target.partition("#")
            yield ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(read(page))])
def test_commands_and_python_run(page, write):
    finished = run_page(read(page), run=run_command if page in FIRST_PAGES else run_here)
    if page in FIRST_PAGES:
        assert finished
        for line, done in finished:
            assert done.stdout or line.endswith("predictions")
            assert "Warning" not in done.stderr


def test_ci_runs_the_make_commands_of_the_readme():
    goals = re.findall(r"^make \w+", read("README.md"), re.M)
    assert goals
    assert set(goals) <= set(read(".ci/run").splitlines())


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert {(ROOT / page).resolve() for page in MANUAL} <= {path for path, _ in links("README.md")}
