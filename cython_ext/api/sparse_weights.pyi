from typing import final

from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import AnyFloats, AnyIndices

@final
class SparseWeights:
    tail: memoryview[float]
    def __init__(self, oracle: SparseOracle, places: AnyIndices, values: AnyFloats) -> None: ...

class SparseOracle(Oracle):
    def read_from(self, weights: SparseWeights | None) -> None: ...
