from svmstruct_py.cython_ext.arrays import Codes, Floats
from svmstruct_py.cython_ext.likelihood import Likelihood
from svmstruct_py.cython_ext.parse_oracle import Parses

class ParseMarginals(Likelihood):
    def __init__(self, parses: Parses) -> None: ...
    def chains(self, example: int, w: Floats) -> Floats | None: ...

class ParseLikelihood(ParseMarginals):
    def __init__(self, parses: Parses, truth: Codes) -> None: ...
