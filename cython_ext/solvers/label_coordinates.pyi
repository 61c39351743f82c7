from typing import final

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Mask

MOST_LABELS: int

@final
class LabelCoordinates:
    w: Floats
    beta: Floats
    primals: Floats
    def __init__(
        self, rows: FeatureRows, truth: Mask, prices: Floats, bias: float, squared: bool, seed: int
    ) -> None: ...
    def combine(self) -> None: ...
    def run(self, most_passes: int, share: float) -> None: ...
    def pruned(self, budgets: Floats) -> Floats: ...
