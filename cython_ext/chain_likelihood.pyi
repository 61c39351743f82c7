from svmstruct_py.cython_ext.arrays import Codes, Floats
from svmstruct_py.cython_ext.chain_oracle import Chains
from svmstruct_py.cython_ext.likelihood import Likelihood

class ChainLikelihood(Likelihood):
    def __init__(self, chains: Chains, truth: Codes) -> None: ...

def write_marginals(chains: Chains, w: Floats, first: int, end: int, out: Floats) -> None: ...
