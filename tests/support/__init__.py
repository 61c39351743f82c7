"""What the tests share: paths, helpers, and references that use none of the product's code."""

import sys
import sysconfig
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support.optima", "support.text_models", "support.vectors")

EXAMPLES = Path(__file__).parents[2] / "examples"
SVMSTRUCT = [sys.executable, "-m", "svmstruct_py"]
BIN = Path(sysconfig.get_path("scripts"))
