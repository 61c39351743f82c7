from typing import Any

from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.graph.topology import Topology

class Graphs(Oracle):
    arguments: tuple[Any, ...]
    def __init__(
        self,
        topology: Topology,
        nodes: FeatureRows,
        edges: FeatureRows,
        edge_rows: Codes,
        columns: Codes,
        factors: Floats,
    ) -> None: ...
    def fork(self) -> Graphs: ...
    def psi(self, graph: int, labels: Codes) -> tuple[Indices, Floats]: ...
    def predict(
        self, graphs: Indices, w: Floats, out: Codes, added: Floats | None = None
    ) -> None: ...
