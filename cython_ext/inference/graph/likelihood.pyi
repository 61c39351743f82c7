from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.graph.graphs import Graphs

class ForestLikelihood(Likelihood):
    def __init__(self, graphs: Graphs, truth: Codes) -> None: ...
    def marginals(self, w: Floats) -> Floats: ...
