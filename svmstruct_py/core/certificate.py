"""What a training run proves, and when it may stop."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from svmstruct_py.core.errors import Message, UsageError, option
from svmstruct_py.data_formats.models import stored

DEFAULT_GAP, SPARE_GAP = 0.01, 0.001
# Scores this close to the conditions for an optimum leave a gap that is only rounding times C.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Certificate:
    """The optimum lies between `dual` and `primal`, if `kind` is "exact".

    `primal` and `mean_slack` come from a full pass of the search at the model's
    weights. After an approximate search they may be too low, and `kind` is "estimate".
    Under an indefinite kernel the weights are only stationary, and it is "local". So it is with
    latent outputs, where `dual` holds only under those that the model's weights prefer.
    """

    kind: str
    primal: float
    dual: float
    converged: bool
    c: float
    iterations: int
    constraints: int
    mean_slack: float

    @classmethod
    def total(cls, parts: Sequence["Certificate"]) -> "Certificate":
        """Return the certificate of the sum of some objectives that share no weight."""
        return cls(
            parts[0].kind,
            sum(part.primal for part in parts),
            sum(part.dual for part in parts),
            all(part.converged for part in parts),
            parts[0].c,
            sum(part.iterations for part in parts),
            sum(part.constraints for part in parts),
            sum(part.mean_slack for part in parts),
        )

    @classmethod
    def absent(cls) -> "Certificate":
        """For weights that no run of ours has certified."""
        return cls("none", 0.0, 0.0, False, 1.0, 0, 0, 0.0)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"c": "inf" if self.c == math.inf else self.c}

    def reported(self) -> dict[str, Any]:
        """As `to_json`, but what no run has measured is null."""
        unknown = ("primal", "dual", "c", "mean_slack") if self.kind == "none" else ()
        return self.to_json() | dict.fromkeys(unknown)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Certificate":
        found = replace(
            cls(**fields), c=math.inf if fields["c"] == "inf" else stored.real(fields["c"])
        )
        stored.of_type(found.kind, str)
        stored.of_type(found.converged, bool)
        for number in (found.primal, found.dual, found.mean_slack):
            stored.real(number)
        for count in (found.iterations, found.constraints):
            stored.whole(count)
        return found


@dataclass(frozen=True)
class Iteration:
    """One line of a run's trace. `primal` is None until a hard margin has been met.

    The run stops once `primal - dual` is within `allowed_gap`. When labels are trained
    apart, a line holds the sums over those finished so far, and `finished` is their share.
    The perceptron has neither bound, and counts the examples that a pass got wrong.
    """

    iteration: int
    primal: float | None
    dual: float | None
    allowed_gap: float
    constraints: int
    seconds: float
    finished: float | None = None
    mistakes: int | None = None


@dataclass(eq=False, repr=False)
class Stopping:
    """Stop when primal - dual <= C * epsilon, or <= gap * primal: whichever comes first.

    `violation` also demands SVM-light's rule, which needs the coordinate solver: no row's
    score misses the conditions for an optimum by more. The first `spare_iterations` cost so
    little that a run goes on through them, unless its gap is down to SPARE_GAP.
    `deadline` is a reading of `time.perf_counter`. `to_beat` is the primal that a round over
    latent outputs starts from. It must gain half the allowed gap, or show that none can gain more
    than all of it.
    """

    epsilon: float | None = None
    gap: float | None = None
    max_iterations: int | None = None
    violation: float | None = None
    spare_iterations: int = 0
    deadline: float = math.inf
    to_beat: float = math.inf

    def __post_init__(self) -> None:
        for name, value in (("epsilon", self.epsilon), ("gap", self.gap)):
            if value is not None and not 0 < value < math.inf:
                raise UsageError(
                    Message("{} must be a number above 0, not {}.", option(name), value)
                )
        if self.max_iterations is not None and self.max_iterations < 1:
            raise UsageError(Message("{max_iterations} must be at least 1."))

    def with_default(self, epsilon: float | None = None) -> "Stopping":
        """A run that was given no rule stops at `epsilon`, or else at the default gap."""
        if self.epsilon is self.gap is None:
            return replace(self, epsilon=epsilon, gap=None if epsilon else DEFAULT_GAP)
        return self

    def is_late(self, reserve: float = 0.0) -> bool:
        return time.perf_counter() + reserve >= self.deadline

    def with_share(self, share: float) -> "Stopping":
        """Return the rule for a run that may use this share of the time that is left."""
        now = time.perf_counter()
        return replace(self, deadline=now + min(share, 1) * (self.deadline - now))

    def is_met(
        self, c: float, primal: float, dual: float, violation: float, iteration: int
    ) -> bool:
        if iteration < self.spare_iterations and primal - dual > SPARE_GAP * abs(primal):
            return False
        if self.violation and violation > self.violation:
            return False
        if self.violation and violation <= ROUNDING:
            return True
        is_close = primal - dual <= self.allowed_gap(c, primal)
        return (is_close and self.gains(c, primal)) or self.is_unbeaten(c, dual)

    def gains(self, c: float, primal: float) -> bool:
        return primal <= self.to_beat - self.allowed_gap(c, primal) / 2

    def is_unbeaten(self, c: float, dual: float) -> bool:
        return self.to_beat < math.inf and self.to_beat - dual <= self.allowed_gap(c, self.to_beat)

    def allowed_gap(self, c: float, primal: float) -> float:
        absolute = c * self.epsilon if self.epsilon and c < math.inf else 0.0
        return max(absolute, (self.gap or 0.0) * abs(primal))
