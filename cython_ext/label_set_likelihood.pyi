from svmstruct_py.cython_ext.arrays import Floats, Mask
from svmstruct_py.cython_ext.label_set_oracle import LabelSets
from svmstruct_py.cython_ext.likelihood import Likelihood

class LabelSetLikelihood(Likelihood):
    def __init__(self, sets: LabelSets, truth: Mask) -> None: ...

def label_marginals(sets: LabelSets, w: Floats) -> Floats: ...
