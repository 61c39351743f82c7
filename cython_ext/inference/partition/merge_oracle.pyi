from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph

class MergeOracle(Oracle):
    def __init__(self, rows: FeatureRows, graph: PairGraph, truth: Codes, muc: bool) -> None: ...
