from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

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
