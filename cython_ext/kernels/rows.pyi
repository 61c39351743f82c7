from typing import final

import numpy as np
from numpy.typing import NDArray

from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.kernels.columns import Columns

def add_block(
    fresh: Floats,
    first: int,
    store: Floats,
    slots: Indices,
    stored: NDArray[np.uint8],
    out: Floats,
    coefficients: Floats,
) -> None: ...
def gather(store: Floats, slots: Indices, columns: Indices, out: Floats) -> None: ...

@final
class RowBatch:
    def __init__(
        self, columns: Columns, rows: Indices, store: Floats, slots: Indices, stored: Mask
    ) -> None: ...
    def add_to(self, out: Floats, coefficients: Floats) -> None: ...
    def run(self, first_panel: int, end_panel: int) -> None: ...
