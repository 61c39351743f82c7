from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.api.sparse_weights import SparseOracle
from svmstruct_py.cython_ext.base.arrays import Floats

class RowScores(SparseOracle):
    def __init__(self, rows: FeatureRows, width: int) -> None: ...
    def write(self, first: int, out: Floats) -> None: ...
