from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.graph.graphs import Graphs

class GraphOracle(Graphs):
    def __init__(
        self,
        graphs: Graphs,
        truth: Codes,
        losses: Floats,
        relaxed: bool,
        twin: GraphOracle | None = None,
    ) -> None: ...
