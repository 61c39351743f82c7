from collections.abc import Iterable
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Indices

VALUES: tuple[str, ...]
MOST_TAGS: int
MOST_FEATURES: int
MOST_WORDS: int
REACH: int

def hashed(strings: Iterable[str]) -> NDArray[np.uint32]: ...

@final
class Hasher:
    templates: Any
    words: NDArray[np.uint32]
    starts: Indices
    bits: int
    n_sentences: int
    most: int
    def __init__(
        self, templates: Any, words: NDArray[np.uint32], starts: Indices, bits: int
    ) -> None: ...
    def fork(self) -> Hasher: ...
    def rows(self, dependents: Indices, heads: Codes) -> FeatureRows: ...
