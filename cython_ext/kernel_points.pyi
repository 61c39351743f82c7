from typing import Protocol

from svmstruct_py.cython_ext.arrays import Floats
from svmstruct_py.cython_ext.rows import FeatureRows

class KernelSettings(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def gamma(self) -> float: ...
    @property
    def coef0(self) -> float: ...
    @property
    def degree(self) -> int: ...

class Points:
    rows: FeatureRows
    definite: bool
    def __init__(self, rows: FeatureRows, kernel: KernelSettings) -> None: ...
    def diagonal(self) -> Floats: ...
