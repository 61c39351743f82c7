from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.vector.scalar_oracle import ScalarOracle

class SplitOracle(ScalarOracle):
    def __init__(
        self, rows: FeatureRows, starts: Indices, places: Indices, weights: Floats
    ) -> None: ...

class AveragePrecisionOracle(SplitOracle): ...

class NdcgOracle(SplitOracle):
    def __init__(
        self,
        rows: FeatureRows,
        starts: Indices,
        places: Indices,
        weights: Floats,
        discounts: Floats,
    ) -> None: ...
