from svmstruct_py.cython_ext.arrays import Codes, Floats
from svmstruct_py.cython_ext.pair_graph import PairGraph

def merge_greedily(graph: PairGraph, scores: Floats) -> Codes: ...
