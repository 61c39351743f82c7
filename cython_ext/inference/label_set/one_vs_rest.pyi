from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows

class OneVsRestOracle(Oracle):
    def __init__(
        self, rows: FeatureRows, truth: FeatureRows, bias: float, squared: bool
    ) -> None: ...
