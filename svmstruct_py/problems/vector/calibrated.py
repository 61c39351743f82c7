"""What the vector problems share whose SVMs get probabilities."""

import copy
import math
from collections.abc import Mapping
from typing import Any

from svmstruct_py.core.calibration import CALIBRATION_FOLDS, Calibrated, Calibration
from svmstruct_py.core.errors import UsageError
from svmstruct_py.data_formats.errors import Message
from svmstruct_py.plugins.problem import X, Y
from svmstruct_py.problems.vector.problem import VectorProblem


class CalibratedVectors(VectorProblem[X, Y], Calibrated):
    outside_objective = VectorProblem.outside_objective | {CALIBRATION_FOLDS.name}

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.settings[CALIBRATION_FOLDS.name] == 1:
            raise UsageError(Message("{calibration_folds} must be 2 or more, or 0 for none."))

    def for_share(self, share: float) -> "CalibratedVectors[X, Y]":
        """`fit` replaces all that it learns, so the copy may share the rest."""
        own = copy.copy(self)
        counts = (name for name in ("min_count", "k") if self.settings.get(name))
        own.settings = self.settings | {n: math.ceil(share * self.settings[n]) for n in counts}
        return own

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | (self.calibration.get_state() if self.calibration else {})

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        self.calibration = Calibration.from_state(state, self.layout()[0])
