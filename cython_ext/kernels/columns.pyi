from typing import final

from svmstruct_py.cython_ext.base.arrays import Indices
from svmstruct_py.cython_ext.kernels.points import Points

@final
class Columns:
    sources: Points
    size: int
    n_panels: int
    counting: bool
    def __init__(self, sources: Points, targets: Points, chosen: Indices) -> None: ...
