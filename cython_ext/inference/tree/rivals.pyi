"""Only compiled code calls this module."""

from typing import final

from svmstruct_py.cython_ext.inference.tree.oracle import ParseOracle

@final
class RivalOracle(ParseOracle): ...
