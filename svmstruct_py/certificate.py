"""What a training run proves, and when it may stop."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

from svmstruct_py.errors import UsageError

DEFAULT_GAP = 0.01


@dataclass(frozen=True)
class Certificate:
    """The optimum lies between `dual` and `primal`, if `kind` is "exact".

    `primal` and `mean_slack` come from a full pass of the search at the model's
    weights. After an approximate search they may be too low, and `kind` is "estimate".
    """

    kind: str
    primal: float
    dual: float
    converged: bool
    c: float
    iterations: int
    constraints: int
    mean_slack: float

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"c": "inf" if self.c == math.inf else self.c}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Certificate":
        return replace(cls(**fields), c=float(fields["c"]))


@dataclass(frozen=True)
class Iteration:
    """One line of a run's trace. `primal` is None until a hard margin has been met.

    The run stops once `primal - dual` is within `allowed_gap`.
    """

    iteration: int
    primal: float | None
    dual: float
    allowed_gap: float
    constraints: int
    seconds: float


@dataclass(frozen=True)
class Stopping:
    """Stop when primal - dual <= C * epsilon, or <= gap * primal: whichever comes first."""

    epsilon: float | None
    gap: float | None
    max_iterations: int | None

    def __post_init__(self) -> None:
        for flag, value in (("-e", self.epsilon), ("--gap", self.gap)):
            if value is not None and not 0 < value < math.inf:
                raise UsageError(f"{flag} must be a number above 0, not {value}.")
        if self.max_iterations is not None and self.max_iterations < 1:
            raise UsageError("--max-iterations must be at least 1.")

    def allowed_gap(self, c: float, primal: float) -> float:
        absolute = c * self.epsilon if self.epsilon and c < math.inf else 0.0
        return max(absolute, (self.gap or 0.0) * primal)
