from typing import final

from svmstruct_py.cython_ext.api.oracle import Oracle
from svmstruct_py.cython_ext.base.arrays import Floats
from svmstruct_py.cython_ext.solvers.active_set import ActiveSet
from svmstruct_py.cython_ext.solvers.joint_cuts import SparseCut

@final
class QuickSteps:
    reach: float
    gap: float
    slack: float
    bound: float
    def __init__(self, oracle: Oracle, c: float, least_reach: float, qp_share: float) -> None: ...
    @property
    def w(self) -> Floats: ...
    def start(self, w: Floats, slack: float, bound: float, reach: float, gap: float) -> None: ...
    def run(
        self,
        cuts: list[SparseCut],
        gram: Floats,
        columns: Floats,
        active: ActiveSet,
        wanted_gap: float,
    ) -> None: ...
