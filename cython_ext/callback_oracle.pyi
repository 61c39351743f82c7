from collections.abc import Callable

from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.cython_ext.oracle import Oracle, Rule

class CallbackOracle(Oracle):
    def __init__(
        self,
        find: Callable[[int, Floats], tuple[float, Indices, Floats]],
        n_examples: int,
        size_psi: int,
        rule: Rule,
    ) -> None: ...
