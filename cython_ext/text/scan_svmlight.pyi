from typing import final

from svmstruct_py.cython_ext.base.arrays import AnyFloats

@final
class Scanned:
    label_names: list[str]
    label_codes: memoryview[int]
    numbers: memoryview[int]
    qids: memoryview[int]
    has_qid: memoryview[int]
    sids: memoryview[int]
    costs: memoryview[float]
    indptr: memoryview[int]
    ids: memoryview[int]
    values: memoryview[float] | None
    highest_id: int
    def __len__(self) -> int: ...

def count_lines(text: bytes) -> int: ...
def scan_svmlight(text: bytes, first_line: int) -> Scanned: ...
def round_to_single(values: AnyFloats | None) -> None: ...

@final
class Scanner: ...
