from svmstruct_py.cython_ext.api.oracle import Rule
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.vector.scalar_oracle import ScalarOracle

class HingeOracle(ScalarOracle):
    def __init__(
        self,
        rows: FeatureRows,
        signs: Floats,
        unit: float,
        bias: float,
        rule: Rule,
        bounds: Floats | None = None,
        starts: Indices | None = None,
    ) -> None: ...

class FreeBiasOracle(ScalarOracle):
    intercept: float
    def __init__(
        self, rows: FeatureRows, signs: Floats, bounds: Floats, weights: Floats
    ) -> None: ...
    def best_intercept(self, w: Floats) -> float: ...
