from typing import final

from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.partition.pair_graph import PairGraph

def merge_greedily(graph: PairGraph, scores: Floats) -> Codes: ...

@final
class Merger: ...
