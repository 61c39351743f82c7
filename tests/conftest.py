import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.samples import SAMPLES
from svmstruct_py import compat
from svmstruct_py.cli import main


def pytest_collection_finish():
    """Each full collection would go through all the libraries and the tests themselves."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and golden cases. CI must have it."""
    folder = Path(os.environ.get("SHARED", Path(__file__).parents[2] / "shared"))
    folder = (Path(__file__).parents[1] / folder).resolve()
    if not (folder / "data").is_dir():
        reason = f"no real data in {folder}; set SHARED"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture
def few_passes(monkeypatch):
    """A small problem would otherwise get hundreds of passes in each."""
    monkeypatch.setattr("svmstruct_py.learners.svm.n_slack.CHEAP_BYTES", 50_000)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Work in an empty folder, and write text or bytes to files in it."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture
def cli(write):
    """Run `svmstruct` in that folder, and require an exit status and no traceback."""

    def cli(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return cli


@pytest.fixture
def svm(write, capsys):
    """Run a command line of an svm_* program in that folder, which gets the samples it names."""

    def svm(line, *arguments, status=0):
        program, *words = [*line.split(), *map(str, arguments)]
        for name in SAMPLES.keys() & words:
            write(name, SAMPLES[name])
        capsys.readouterr()
        found = getattr(compat, program)(words)
        output = capsys.readouterr()
        assert found == status, output
        return output

    return svm
