import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from svmstruct_py.cli import main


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
