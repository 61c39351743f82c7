from typing import final

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Floats

@final
class Copies:
    def __init__(
        self,
        centre: Floats,
        sums: Floats,
        room: Floats,
        shares: NDArray[np.float32],
        damping: float,
    ) -> None: ...
    def open(self, first: int, end: int, noise: float) -> None: ...
    def join(self, first: int, end: int, weight: float) -> float: ...
