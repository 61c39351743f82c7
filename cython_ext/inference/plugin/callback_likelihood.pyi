from collections.abc import Callable, Sequence

from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

class CallbackLikelihood(Likelihood):
    def __init__(
        self,
        find: Callable[[int, Floats], tuple[float, Indices, Floats]],
        truths: Sequence[tuple[Indices, Floats]],
        size_psi: int,
    ) -> None: ...
