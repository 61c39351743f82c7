from svmstruct_py.cython_ext.api.oracle import Oracle, Rule
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices

class Chains(Oracle):
    def __init__(
        self,
        nodes: FeatureRows,
        edges: FeatureRows | None,
        starts: Indices,
        n_labels: int,
        order: int,
        beam: int,
    ) -> None: ...
    def fork(self) -> Chains: ...
    def psi(self, example: int, labels: Codes) -> tuple[Indices, Floats]: ...
    def predict(
        self, w: Floats, first: int, end: int, labels: Codes, penalty: Floats | None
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
    ) -> None: ...
    def find(self, example: int, w: Floats) -> Codes: ...
