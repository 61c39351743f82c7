from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Codes, Indices
from svmstruct_py.cython_ext.inference.dependency.hashing import Hasher

@final
class Forest:
    arguments: tuple[Any, ...]
    n_sentences: int
    size_psi: int
    order: int
    projective: bool
    def __init__(
        self,
        hashers: Sequence[Hasher],
        offsets: Indices,
        table: Codes,
        relations: NDArray[np.uint32],
        projective: bool,
    ) -> None: ...
    def fork(self) -> Forest: ...
    def row_starts(self) -> Indices: ...
    def measure_rows(self, n_rows: int) -> Indices: ...
    def write_rows(self, first: int, end: int, indices: Codes) -> None: ...
