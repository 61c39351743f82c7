from svmstruct_py.cython_ext.arrays import Codes, Indices
from svmstruct_py.cython_ext.oracle import Oracle
from svmstruct_py.cython_ext.pair_graph import PairGraph
from svmstruct_py.cython_ext.rows import FeatureRows

class AntecedentOracle(Oracle):
    def __init__(
        self, rows: FeatureRows, graph: PairGraph, truth: Codes, links: Indices
    ) -> None: ...
