from typing import final

from svmstruct_py.cython_ext.base.arrays import Indices, Mask

@final
class Topology:
    n_graphs: int
    n_nodes: int
    n_edges: int
    n_pairs: int
    cyclic: Mask
    def __init__(self, node_starts: Indices, edges: Indices) -> None: ...
