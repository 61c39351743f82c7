from svmstruct_py.cython_ext.inference.label_set.decoder import LabelSearch

MOST_LABELS: int

class Subsets(LabelSearch):
    def __init__(self, n_labels: int) -> None: ...
