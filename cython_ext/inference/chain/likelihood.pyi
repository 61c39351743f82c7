from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Mask
from svmstruct_py.cython_ext.inference.chain.oracle import Chains

class ChainLikelihood(Likelihood):
    def __init__(self, chains: Chains, truth: Codes) -> None: ...

class PartialLikelihood(ChainLikelihood):
    def __init__(self, chains: Chains, guess: Codes, sets: Codes, allowed: Mask) -> None: ...

def write_marginals(chains: Chains, w: Floats, first: int, end: int, out: Floats) -> None: ...
