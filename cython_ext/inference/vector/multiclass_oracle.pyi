from svmstruct_py.cython_ext.api.oracle import Oracle, Rule
from svmstruct_py.cython_ext.api.rows import FeatureRows
from svmstruct_py.cython_ext.base.arrays import Codes, Floats

class MulticlassOracle(Oracle):
    found: int
    def __init__(self, rows: FeatureRows, truth: Codes, losses: Floats, rule: Rule) -> None: ...

class WestonWatkinsOracle(MulticlassOracle): ...
