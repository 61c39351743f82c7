from collections.abc import Iterable
from typing import Any, final

from svmstruct_py.cython_ext.base.arrays import AnyFloats
from svmstruct_py.cython_ext.base.numbering import Numbering
from svmstruct_py.cython_ext.text.token_rows import TokenRows

class Unfit(TypeError): ...

@final
class NameIndex:
    def __init__(self, ids: dict[str, int]) -> None: ...

@final
class Entries:
    def __init__(self, names: NameIndex | None, grows: bool) -> None: ...
    def of_named(
        self, tokens: Iterable[Any]
    ) -> tuple[memoryview[int], memoryview[int], memoryview[float]]: ...

@final
class VectorRows(TokenRows):
    def __init__(
        self,
        features: Numbering,
        names: NameIndex | None,
        length: int,
        centres: AnyFloats | None,
        limits: AnyFloats | None,
    ) -> None: ...
