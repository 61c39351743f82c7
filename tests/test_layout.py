"""What import-linter cannot hold."""

from pathlib import Path

import svmstruct_py


def test_the_root_has_at_most_six_modules():
    modules = sorted(path.name for path in Path(svmstruct_py.__file__).parent.glob("*.py"))
    assert len(modules) <= 6, modules
