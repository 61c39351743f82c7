from svmstruct_py.cython_ext.arrays import Codes
from svmstruct_py.cython_ext.label_search import LabelSearch

class Forest(LabelSearch):
    def __init__(self, n_labels: int, edges: Codes) -> None: ...
