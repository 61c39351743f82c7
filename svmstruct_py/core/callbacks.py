"""Where a run leaves its state, and finds the one to go on from."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

# Numeric arrays, JSON, and further states. None of it may change once it is kept.
State = Mapping[str, Any]


class Callback:
    """Saves and loads the states of a run. This one keeps nothing."""

    def load(self) -> State | None:
        return None

    def is_due(self, final: bool) -> bool:
        """Say whether to call `save` now."""
        return False

    def save(self, state: State) -> None:
        """Take the run's state in place of the earlier one."""

    def child(self, name: str) -> "Callback":
        """Return the callback of a run within this one, such as that of a label."""
        return self

    def compact(self) -> None:
        """Forget the solver of a part that has converged, and keep its result."""

    def reading(self) -> AbstractContextManager[object]:
        """Blame a faulty state on where it came from."""
        return nullcontext()


class WarmStart(Callback):
    """Hands the end of each run to the next, which has another C."""

    def __init__(self) -> None:
        self.state: State | None = None

    def load(self) -> State | None:
        return self.state

    def is_due(self, final: bool) -> bool:
        return final

    def save(self, state: State) -> None:
        self.state = state

    def child(self, name: str) -> Callback:
        return NOTHING


NOTHING = Callback()
