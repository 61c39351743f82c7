from typing import Any, final

from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

@final
class Batches:
    def __init__(
        self,
        examples: Indices,
        bounds: Indices,
        pulls: Floats,
        offsets: Indices,
        caution: float,
        n_pieces: int,
        changes: Floats,
    ) -> None: ...

@final
class MarginalSweep:
    def __init__(self, likelihood: Likelihood, dual: Any) -> None: ...
    def start(self, examples: Indices) -> None: ...
    def measure(self, examples: Indices, x: Floats, losses: Floats) -> None: ...
    def work(self, batches: Batches) -> None: ...
