from typing import final

from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Floats, Indices
from svmstruct_py.cython_ext.inference.dependency.forest import Forest

@final
class Parser:
    def __init__(self, forest: Forest) -> None: ...
    def parse(self, w: Floats, priors: Floats, summing: bool = False) -> tuple[Indices, Floats]: ...

@final
class TreeOracle(Oracle):
    def __init__(
        self, forest: Forest, rows: FeatureRows, row_starts: Indices, truth: Indices
    ) -> None: ...
    def fork(self) -> TreeOracle: ...
    def psi(self, example: int) -> tuple[Indices, Floats]: ...

@final
class TreeLikelihood(Likelihood):
    def __init__(self, trees: TreeOracle) -> None: ...
    def fork(self) -> TreeLikelihood: ...
