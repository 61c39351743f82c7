from typing import final

from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.dependency.hashing import Hasher

PADDING: int

@final
class ChoiceOracle(Oracle):
    def __init__(
        self, rows: FeatureRows, ranges: Codes, n_classes: int, truth: Codes | None = None
    ) -> None: ...
    def rank(self, w: Floats, count: int) -> tuple[Codes, Floats]: ...

@final
class PrunerOracle(Oracle):
    def __init__(self, hasher: Hasher, projective: bool, truth: Codes | None = None) -> None: ...
    def fork(self) -> PrunerOracle: ...
    def rank(self, w: Floats, count: int, projectivity: float) -> tuple[Codes, Floats]: ...
