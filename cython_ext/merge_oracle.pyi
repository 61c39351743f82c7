from svmstruct_py.cython_ext.arrays import Codes
from svmstruct_py.cython_ext.oracle import Oracle
from svmstruct_py.cython_ext.pair_graph import PairGraph
from svmstruct_py.cython_ext.rows import FeatureRows

class MergeOracle(Oracle):
    def __init__(self, rows: FeatureRows, graph: PairGraph, truth: Codes, muc: bool) -> None: ...
