from typing import Protocol, final, type_check_only

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

@type_check_only
class KernelSettings(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def gamma(self) -> float: ...
    @property
    def coef0(self) -> float: ...
    @property
    def degree(self) -> int: ...

@final
class Points:
    rows: FeatureRows
    definite: bool
    n_evaluations: int
    def __init__(
        self, rows: FeatureRows, kernel: KernelSettings | None, hidden: Floats | float = 0
    ) -> None: ...
    @property
    def n_rows(self) -> int: ...
    def between(self, first: Indices, second: Indices) -> Floats: ...
    def diagonal(self) -> Floats: ...

KINDS: dict[str, int]
