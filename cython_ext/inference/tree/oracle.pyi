from svmstruct_py.cython_ext.api.oracle import Rule
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.tree.parses import Parses

class ParseOracle(Parses):
    def __init__(self, parses: Parses, truth: Codes, loss: str, rule: Rule) -> None: ...
    def find(self, example: int, w: Floats) -> Codes: ...
