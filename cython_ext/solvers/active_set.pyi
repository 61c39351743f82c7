from typing import final

from svmstruct_py.cython_ext.base.arrays import Floats, Indices

@final
class ActiveSet:
    def renumber(self, kept: Indices) -> None: ...
    def solve(
        self, gram: Floats, bounds: Floats, alpha: Floats, cap: float, tolerance: float
    ) -> bool: ...
