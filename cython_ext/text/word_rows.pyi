from collections.abc import Sequence
from typing import Any, final

from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import AnyFloats, Floats, Indices
from svmstruct_py.cython_ext.text.conjunctions import TupleIndex
from svmstruct_py.cython_ext.text.token_rows import TokenRows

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
