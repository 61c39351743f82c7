from typing import final

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats

@final
class LinearCoordinates:
    w: Floats
    beta: Floats
    def __init__(
        self,
        rows: FeatureRows,
        targets: Floats,
        lower: Floats,
        upper: Floats,
        bias: float,
        free: bool,
        seed: int,
    ) -> None: ...
    def start(self, beta: Floats, intercept: float) -> None: ...
    def run(self, n_passes: float) -> None: ...
