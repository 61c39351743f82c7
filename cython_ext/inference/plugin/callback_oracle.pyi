from collections.abc import Callable

from svmstruct_py.cython_ext.api.oracle import Oracle, Rule
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

class CallbackOracle(Oracle):
    def __init__(
        self,
        find: Callable[[int, Floats], tuple[float, Indices, Floats]],
        n_examples: int,
        size_psi: int,
        rule: Rule,
    ) -> None: ...
