from collections.abc import Callable, Sequence

from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.cython_ext.likelihood import Likelihood

class CallbackLikelihood(Likelihood):
    def __init__(
        self,
        find: Callable[[int, Floats], tuple[float, Indices, Floats]],
        truths: Sequence[tuple[Indices, Floats]],
        size_psi: int,
    ) -> None: ...
