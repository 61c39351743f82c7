import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.api.oracle import Rule
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.alignment.alignments import Alignments

class AlignOracle(Alignments):
    def __init__(
        self,
        pairs: Alignments,
        truth: NDArray[np.uint8],
        counted: Mask,
        columns: Indices,
        rule: Rule,
    ) -> None: ...
    def find(self, example: int, w: Floats) -> NDArray[np.uint8]: ...
