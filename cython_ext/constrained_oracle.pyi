from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.cython_ext.oracle import Oracle

class ConstrainedOracle(Oracle):
    def __init__(
        self,
        inner: Oracle,
        groups: Indices,
        indptr: Indices,
        indices: Indices,
        values: Floats,
        bounds: Floats,
    ) -> None: ...
