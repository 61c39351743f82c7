from typing import final

from svmstruct_py.cython_ext.base.arrays import Floats

@final
class Box:
    gain: float
    def __init__(
        self,
        gram: Floats,
        beta: Floats,
        gradient: Floats,
        lower: Floats,
        upper: Floats,
        balanced: bool,
    ) -> None: ...
    def violation(self) -> float: ...
    def run(self, tolerance: float, max_steps: int, enough: float = ...) -> None: ...
