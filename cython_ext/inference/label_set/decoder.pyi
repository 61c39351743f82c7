from svmstruct_py.cython_ext.base.arrays import Codes

class LabelSearch:
    n_labels: int
    edges: Codes
    def fork(self) -> LabelSearch: ...
