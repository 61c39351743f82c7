from svmstruct_py.cython_ext.api.likelihood import Likelihood
from svmstruct_py.cython_ext.base.arrays import Floats, Mask
from svmstruct_py.cython_ext.inference.label_set.oracle import LabelSets

class LabelSetLikelihood(Likelihood):
    def __init__(self, sets: LabelSets, truth: Mask) -> None: ...

def label_marginals(sets: LabelSets, w: Floats) -> Floats: ...
