"""What the tests share: paths, and references that use none of the product's code."""

import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
SVMSTRUCT = [sys.executable, "-m", "svmstruct_py"]
