from typing import final

from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask

def tables_of(oracle: Oracle) -> list[tuple[int, int, int]]: ...

@final
class Support:
    indices: Indices
    def __init__(self, oracle: Oracle, kept: Mask) -> None: ...

class Likelihood:
    outputs: Oracle
    def fork(self) -> Likelihood | None: ...
    def add_truths(self, factors: Floats, exponent: int, out: Floats) -> None: ...
    def add_expectations(
        self, examples: Indices, factors: Floats, w: Floats, support: Support, out: Floats
    ) -> float: ...
