from collections.abc import Sequence
from typing import final

from svmstruct_py.cython_ext.base.arrays import Codes

@final
class Grammar:
    n_symbols: int
    n_rules: int
    n_chains: int
    n_real_chains: int
    n_labels: int
    def __init__(
        self,
        n_labels: int,
        classes: Codes,
        root: int,
        rules: Codes,
        chains: Codes,
        uppers: Sequence[Sequence[int]],
        brackets: Sequence[Sequence[int]],
    ) -> None: ...

def brackets_of(
    nodes: Codes, chain_labels: list[tuple[str, ...]]
) -> list[tuple[str, int, int]]: ...
