from typing import final

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.vector.scalar_oracle import ScalarOracle

class PairOracle(ScalarOracle):
    def __init__(
        self, rows: FeatureRows, starts: Indices, levels: Codes, units: Floats, costs: Floats
    ) -> None: ...

@final
class Groups:
    def __init__(self, starts: Indices, levels: Codes) -> None: ...
