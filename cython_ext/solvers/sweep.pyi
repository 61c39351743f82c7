from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

class Sweep:
    moves_w: bool
    def __init__(self, oracle: Oracle) -> None: ...
    def run(self, examples: Indices, w: Floats, slacks: Floats, bounds: Floats) -> None: ...
