from typing import final

from svmstruct_py.cython_ext.base.arrays import AnyCodes, Codes, Indices

@final
class TupleIndex:
    size: int
    def __init__(self, keys: Codes) -> None: ...
    @staticmethod
    def of_flat(keys: AnyCodes, size: int, arity: int) -> TupleIndex: ...
    def keys(self) -> Codes: ...
    def look_up(
        self,
        values: Codes,
        starts: Indices,
        tracks: Indices,
        shifts: Indices,
        grow: bool,
        out: Codes,
    ) -> None: ...

def pack_rows(numbers: Codes, bases: Indices, first: int, end: int, out: Codes) -> None: ...
