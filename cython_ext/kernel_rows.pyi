from svmstruct_py.cython_ext.arrays import Floats, Indices
from svmstruct_py.cython_ext.kernel_points import Points

class Targets:
    size: int
    padded_size: int
    def __init__(self, points: Points, chosen: Indices) -> None: ...
    def fill(self, sources: Points, rows: Indices, out: Floats, slots: Indices) -> None: ...

def accumulate(
    stored: Floats,
    slots: Indices,
    columns: Indices,
    coefficients: Floats,
    out: Floats,
    first: int,
    end: int,
) -> None: ...
