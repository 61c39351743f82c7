import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices

class Alignments(Oracle):
    def __init__(
        self,
        letters: Codes,
        starts: Indices,
        n_letters: int,
        odds: Floats,
        context: int,
        local: bool,
    ) -> None: ...
    def fork(self) -> Alignments: ...
    def bytes_needed(self, n_levels: int | Indices) -> Floats: ...
    def scores(self, w: Floats) -> tuple[Floats, Floats]: ...
    def psi(self, example: int, path: NDArray[np.uint8]) -> tuple[Indices, Floats]: ...
    def predict(self, example: int, w: Floats) -> NDArray[np.uint8]: ...
