from collections.abc import Iterable, Sequence
from typing import Any, final

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import AnyFloats, Floats, Indices
from svmstruct_py.cython_ext.base.numbering import Numbering
from svmstruct_py.cython_ext.text.conjunctions import TupleIndex

class Unfit(TypeError): ...

class TokenRows:
    n_features: int
    def extend(self, is_marked: bool, constant: float | None) -> None: ...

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

@final
class Windows:
    n_features: int
    def __init__(
        self, words: list[str], table: Any, n_given: int, window: int, factors: AnyFloats, kept: Any
    ) -> None: ...
    def row_of(self, word: str) -> int: ...
    def after(
        self, rows: FeatureRows, found: Indices, given: Floats, starts: Indices
    ) -> FeatureRows: ...

@final
class WordRows(TokenRows):
    def __init__(
        self,
        n_columns: int,
        strings: dict[str, int],
        tracks: Sequence[tuple[int, str, int]],
        templates: Sequence[tuple[TupleIndex, int, Sequence[tuple[int, int]]]],
        witnesses: list[int | None],
        windows: Windows | None,
    ) -> None: ...
