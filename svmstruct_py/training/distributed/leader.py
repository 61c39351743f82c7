"""Running the training loop on a worker, with its progress and its checkpoint at the driver."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from svmstruct_py.core.callbacks import NOTHING, Callback, State
from svmstruct_py.core.errors import Error
from svmstruct_py.core.learner import Solution
from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import SparseVector
from svmstruct_py.data_formats.models import stored
from svmstruct_py.training.distributed.member import Member
from svmstruct_py.training.distributed.replica import shifted
from svmstruct_py.training.plan import Plan
from svmstruct_py.training.solving import solve

# Has the driver call its `Attendant`'s method of this name, and returns the result.
Tell = Callable[..., Any]


class Brief(NamedTuple):
    """A plan fit to travel: its deadline is in seconds from now, and these stand for the rest."""

    plan: Plan
    initial: Packed | None
    has_callback: bool

    @classmethod
    def of(cls, plan: Plan, initial: Packed | None) -> "Brief":
        bare = replace(shifted(plan, -time.perf_counter()), callback=NOTHING, initial=None)
        return cls(bare, initial, plan.callback is not NOTHING)


def lead(member: Member, brief: Brief, tell: Tell) -> Solution:
    plan = replace(
        shifted(brief.plan, time.perf_counter()),
        initial=brief.initial.sparse(member.size).dense() if brief.initial else None,
        callback=Relay(tell, ()) if brief.has_callback else NOTHING,
    )
    found = solve(member.task(), plan, Pool(1), partial(tell, "progress"))
    return Solution(SparseVector.of(found.w), found.certificate, found.chosen)


class Relay(Callback):
    """Stands for the driver's callback, or for its child by these `names`."""

    def __init__(self, tell: Tell, names: tuple[str, ...]) -> None:
        self.tell, self.names = tell, names

    def load(self) -> State | None:
        state: State | None = self.tell("callback", self.names, "load")
        return state

    def is_due(self, final: bool) -> bool:
        return bool(self.tell("callback", self.names, "is_due", final))

    def save(self, state: State) -> None:
        self.tell("callback", self.names, "save", state)

    def child(self, name: str) -> Callback:
        return Relay(self.tell, (*self.names, name))

    def compact(self) -> None:
        self.tell("callback", self.names, "compact")

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except stored.FAULTS as error:
            if not isinstance(error, Error):
                self.tell("blame", error)
            raise
