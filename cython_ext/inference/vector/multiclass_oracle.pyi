from svmstruct_py.cython_ext.api.oracle import Rule
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.api.sparse_weights import SparseOracle
from svmstruct_py.cython_ext.base.arrays import Codes, Floats

class MulticlassOracle(SparseOracle):
    found: int
    def __init__(self, rows: FeatureRows, truth: Codes, losses: Floats, rule: Rule) -> None: ...

class WestonWatkinsOracle(MulticlassOracle): ...
