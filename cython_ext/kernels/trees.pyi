from typing import final

from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices

@final
class Nodes:
    def __init__(
        self, starts: Indices, child_starts: Indices, children: Codes, weights: Floats
    ) -> None: ...

@final
class NodeLists:
    def __init__(
        self,
        nodes: Nodes,
        productions: Codes,
        n_productions: int,
        chosen: Indices,
        decay: float,
        sigma: float,
        unequal: float,
    ) -> None: ...
    def diagonal(self, nodes: Nodes, productions: Codes, rows: Indices) -> Floats: ...
    def block(
        self, nodes: Nodes, productions: Codes, rows: Indices, first: int, end: int
    ) -> Floats: ...
