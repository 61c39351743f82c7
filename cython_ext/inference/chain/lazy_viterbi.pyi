from typing import final

from svmstruct_py.cython_ext.inference.chain.viterbi import Viterbi

@final
class LazyViterbi(Viterbi): ...
