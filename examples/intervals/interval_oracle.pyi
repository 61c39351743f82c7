from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Indices

class IntervalOracle(Oracle):
    def __init__(self, rows: FeatureRows, starts: Indices, inside: Indices) -> None: ...
