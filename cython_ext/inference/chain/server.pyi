from collections.abc import Iterable, Sequence
from typing import Any, final

from svmstruct_py.cython_ext.base.arrays import AnyFloats
from svmstruct_py.cython_ext.inference.chain.oracle import Chains
from svmstruct_py.cython_ext.text.token_rows import TokenRows

@final
class ChainServer(Chains):
    def __init__(
        self,
        nodes: TokenRows,
        edges: TokenRows | None,
        labels: list[Any],
        order: int,
        beam: int,
        are_sequences: bool,
        most_inputs: int,
    ) -> None: ...
    def use(self, w: AnyFloats, penalty: AnyFloats | None) -> None: ...
    def best(self, inputs: Sequence[Any], judged_from: int) -> list[Any] | None: ...
    def marginals(self, inputs: Sequence[Any], judged_from: int) -> list[Any] | None: ...
    def scores(self, inputs: Sequence[Any], judged_from: int) -> list[Any] | None: ...
    def log_probability(self, tokens: Sequence[Any], labels: Iterable[Any]) -> float: ...
