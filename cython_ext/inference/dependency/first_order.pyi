from typing import Any, final

from svmstruct_py.cython_ext.base.arrays import Floats

@final
class ArcScores:
    def solve(self, scores: Floats, method: str) -> Any: ...
