from collections.abc import Callable
from typing import Any, final

from svmstruct_py.cython_ext.api.oracle import Oracle, Rule
from svmstruct_py.cython_ext.base.arrays import Floats, Indices

BATCH_SIZE: int

def unpacked(vector: bytes) -> tuple[Indices, Floats]: ...

@final
class Packer:
    size: int
    def __init__(self, size: int) -> None: ...
    def pack(self, vector: object) -> bytes | None: ...
    def pack_rows(self, indices: object, values: object) -> list[bytes] | None: ...

@final
class Answers:
    def __init__(
        self,
        hooks: Any,
        name: str,
        inputs: list[Any],
        outputs: list[Any],
        takes_truth: bool,
        more: tuple[Any, ...],
        has_loss: bool,
        batch: Callable[[Indices, Floats], tuple[list[float], list[bytes]]] | None,
    ) -> None: ...

class HookOracle(Oracle):
    truths: list[bytes]
    known: list[tuple[bytes, ...]] | None
    consults_predictions: bool
    def __init__(
        self,
        search: Answers,
        predictions: Answers | None,
        truths: list[bytes],
        known: list[tuple[bytes, ...]] | None,
        rule: Rule,
        missed: Callable[[int, Floats, float, bytes], object] | None,
    ) -> None: ...
    def find(self, example: int, w: Floats) -> bytes: ...
    def beaten(self, w: Floats, slacks: Floats) -> list[tuple[int, float, bytes]]: ...
