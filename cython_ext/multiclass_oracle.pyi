from svmstruct_py.cython_ext.arrays import Codes, Floats
from svmstruct_py.cython_ext.oracle import Oracle, Rule
from svmstruct_py.cython_ext.rows import FeatureRows

class MulticlassOracle(Oracle):
    found: int
    def __init__(self, rows: FeatureRows, truth: Codes, losses: Floats, rule: Rule) -> None: ...

class WestonWatkinsOracle(MulticlassOracle): ...
