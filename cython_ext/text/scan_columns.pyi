from collections.abc import Callable, Sequence

from svmstruct_py.cython_ext.base.arrays import Codes, Indices

def scan_columns(
    text: bytes,
    width: int,
    columns: Sequence[int],
    tabs: bool,
    numbered: bool,
    ragged: bool,
    header: bytes,
    is_comment: Callable[[bytes, bool], bool],
) -> tuple[list[str], Codes, Indices, Indices]: ...
