"""What the tests share: paths, helpers, and references that use none of the product's code."""

import signal
import sys
import sysconfig
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support.optima", "support.text_models", "support.vectors")

EXAMPLES = Path(__file__).parents[2] / "examples"
SVMSTRUCT = [sys.executable, "-m", "svmstruct_py"]
BIN = Path(sysconfig.get_path("scripts"))


def allow_interrupts():
    """For `preexec_fn`: a shell's background job ignores SIGINT, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
