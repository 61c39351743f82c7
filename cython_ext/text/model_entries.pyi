from typing import final

from svmstruct_py.cython_ext.base.arrays import AnyCodes, AnyFloats

def zeros(size: int) -> memoryview[float]: ...

@final
class Entries:
    features: memoryview[int]
    def __init__(
        self,
        vectors: object,
        coefficients: AnyFloats,
        first: int,
        last: int,
        period: int,
        lowest: int,
    ) -> None: ...
    def add_to(self, table: AnyFloats, rows: AnyCodes, width: int) -> None: ...
