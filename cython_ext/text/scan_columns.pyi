from collections.abc import Sequence

from svmstruct_py.cython_ext.base.arrays import Codes, Indices

def scan_columns(
    text: bytes, conllu: bool, width: int, columns: Sequence[int]
) -> tuple[list[str], Codes, Indices, Indices]: ...
