from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph

class AntecedentOracle(Oracle):
    def __init__(
        self, rows: FeatureRows, graph: PairGraph, truth: Codes, links: Indices
    ) -> None: ...
