from svmstruct_py.cython_ext.base.arrays import Floats

QUANTIFYING: tuple[str, ...]

class TableLoss:
    n_positives: int
    n_negatives: int
    def __init__(self, n_positives: int, n_negatives: int) -> None: ...

class ZeroOne(TableLoss):
    def __init__(self, n_positives: int, n_negatives: int) -> None: ...

class ErrorRate(TableLoss):
    def __init__(self, n_positives: int, n_negatives: int) -> None: ...

class FScore(TableLoss):
    def __init__(self, n_positives: int, n_negatives: int, beta: float) -> None: ...

class Precision(TableLoss):
    def __init__(self, n_positives: int, n_negatives: int, fewest: int) -> None: ...

class Recall(TableLoss):
    def __init__(self, n_positives: int, n_negatives: int, fewest: int, most: int) -> None: ...

class Quantification(TableLoss):
    def __init__(self, n_positives: int, n_negatives: int, name: str, beta: float) -> None: ...
    def value(self, fn: int, fp: int) -> float: ...

class Listed(TableLoss):
    def __init__(self, losses: Floats) -> None: ...
