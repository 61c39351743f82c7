from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.sweep import Sweep

class PerceptronSweep(Sweep):
    w: Floats
    weights: Floats
    lagged: Floats
    n_visits: int
    n_mistakes: int
    def __init__(self, oracle: Oracle, rates: Floats, has_kernel: bool) -> None: ...
    def bind(self, oracle: Oracle) -> None: ...
    def focus(self, corner: FeatureRows) -> None: ...
