from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.inference.tree.grammar import Grammar

class Parses(Oracle):
    def __init__(
        self,
        grammar: Grammar,
        starts: Indices,
        candidates: tuple[Indices, Codes, Indices],
        n_lexical: int,
        for_labels: FeatureRows,
        for_rules: FeatureRows,
    ) -> None: ...
    @property
    def n_sums(self) -> int: ...
    def fork(self) -> Parses: ...
    def psi(self, example: int, nodes: Codes) -> tuple[Indices, Floats]: ...
    def predict(self, example: int, w: Floats) -> Codes | None: ...
