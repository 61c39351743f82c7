from typing import final

from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

@final
class SparseWeights:
    tail: Floats
    def __init__(self, oracle: SparseOracle, places: Indices, values: Floats) -> None: ...

class SparseOracle(Oracle):
    def read_from(self, weights: SparseWeights | None) -> None: ...
