from svmstruct_py.cython_ext.api.oracle import Rule
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Mask
from svmstruct_py.cython_ext.inference.vector.scalar_oracle import ScalarOracle
from svmstruct_py.cython_ext.inference.vector.table_loss import Quantification, TableLoss

class SampleOracle(ScalarOracle):
    def __init__(self, rows: FeatureRows, positive: Mask, bias: float) -> None: ...

class TableOracle(SampleOracle):
    def __init__(
        self, rows: FeatureRows, positive: Mask, bias: float, loss: TableLoss, rule: Rule
    ) -> None: ...
    def active_rows(self, most: int = ...) -> Mask: ...
    def restrict(self, rows: Mask | None) -> None: ...

class QuantificationOracle(TableOracle):
    def __init__(
        self, rows: FeatureRows, positive: Mask, bias: float, loss: Quantification, rule: Rule
    ) -> None: ...
