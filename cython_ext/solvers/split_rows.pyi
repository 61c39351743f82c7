from typing import final

from svmstruct_py.cython_ext.api.likelihood import Likelihood, Support
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask

def feature_sums(likelihood: Likelihood, prices: Floats) -> Floats: ...
def single_squares(likelihood: Likelihood, prices: Floats) -> Floats: ...

@final
class SplitRows:
    width: int
    stride: int
    n_singles: int
    dense_base: int
    rare_base: int
    size: int
    dense: Indices
    places: Indices
    holes: Indices
    def __init__(
        self, likelihood: Likelihood, support: Support, counts: Floats, leading: Mask
    ) -> None: ...
    def zeros(self) -> Floats: ...
    def count_links(self, examples: Indices) -> None: ...
    def allocate(self) -> None: ...
    def split(self, examples: Indices, metric: Floats, norms: Floats) -> None: ...
