from svmstruct_py.cython_ext.api.oracle import Rule
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.api.sparse_weights import SparseOracle
from svmstruct_py.cython_ext.base.arrays import (
    AnyCodes,
    AnyFloats,
    AnyIndices,
    Codes,
    Floats,
    Indices,
)

LAZY_LABELS: int

class Chains(SparseOracle):
    def __init__(
        self,
        nodes: FeatureRows,
        edges: FeatureRows | None,
        starts: AnyIndices,
        n_labels: int,
        order: int,
        beam: int,
    ) -> None: ...
    def fork(self) -> Chains: ...
    def psi(self, example: int, labels: Codes) -> tuple[Indices, Floats]: ...
    def predict(
        self, w: AnyFloats, first: int, end: int, labels: AnyCodes, penalty: Floats | None
    ) -> None: ...

class ChainOracle(Chains):
    def __init__(
        self,
        chains: Chains,
        truth: Codes,
        zero_one: bool,
        rule: Rule,
        costs: Floats | None = None,
        steps: Codes | None = None,
        sets: Codes | None = None,
    ) -> None: ...
    def find(self, example: int, w: Floats) -> Codes: ...
