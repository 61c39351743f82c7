from typing import final

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Codes, Indices

@final
class Forests:
    heads: bytes
    vectors: bytes
    texts: list[str]
    vector_starts: Indices
    vector_lines: Indices
    tree_starts: Indices
    node_starts: Indices
    keys: NDArray[np.uint64]
    child_starts: Indices
    children: Codes
    def __init__(self, text: bytes, marks_leaves: bool = False) -> None: ...
