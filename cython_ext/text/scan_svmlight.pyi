from typing import TypedDict, final, type_check_only

from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask

@type_check_only
class Scanned(TypedDict):
    label_names: list[str]
    label_codes: Codes
    lines: Indices
    qids: Indices
    has_qid: Mask
    sids: Indices
    costs: Floats
    indptr: Indices
    ids: Indices
    values: Floats | None

def count_lines(text: bytes) -> int: ...
def scan_svmlight(text: bytes) -> Scanned: ...

@final
class Scanner: ...
