from svmstruct_py.cython_ext.api.oracle import Rule
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.vector.scalar_oracle import ScalarOracle

class BagOracle(ScalarOracle):
    def __init__(
        self,
        rows: FeatureRows,
        starts: Indices,
        signs: Floats,
        witnesses: Indices,
        unit: float,
        bias: float,
        rule: Rule,
    ) -> None: ...
