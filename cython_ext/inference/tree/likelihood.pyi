from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.base.arrays import Codes, Floats
from svmstruct_py.cython_ext.inference.tree.parses import Parses

class ParseMarginals(Likelihood):
    def __init__(self, parses: Parses) -> None: ...
    def chains(self, example: int, w: Floats) -> Floats | None: ...

class ParseLikelihood(ParseMarginals):
    def __init__(self, parses: Parses, truth: Codes) -> None: ...
