from svmstruct_py.cython_ext.base.arrays import Codes
from svmstruct_py.cython_ext.inference.label_set.decoder import LabelSearch

class Forest(LabelSearch):
    def __init__(self, n_labels: int, edges: Codes) -> None: ...
