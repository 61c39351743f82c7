"""The options around a run: choosing C, a time limit, going on from earlier work, a cluster."""

import math
import os
from dataclasses import dataclass, fields, replace
from typing import Any

from svmstruct_py.core.dataset import Dataset, Examples
from svmstruct_py.core.errors import Message, UsageError, option
from svmstruct_py.core.problem import ProblemBase
from svmstruct_py.data_formats.io.source import Source

CV = "cv"
FOLDS = 5
EVERY_SECONDS = 60.0
TUNING = ("folds", "validation", "measure", "c_values")


@dataclass(frozen=True)
class Workflow:
    """`validation` is a file or examples, and `init` a model or its file.

    `scheduler` is an address or a Dask `Client`.

    A front that has its own way to say that a run stopped early turns `warn_unfinished` off.
    """

    folds: int | None = None
    validation: Any = None
    measure: str | None = None
    c_values: Any = None
    max_time: float | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_every: float | None = None
    init: Any = None
    scheduler: Any = None
    workers: int | None = None
    warn_unfinished: bool = True
    tunes: bool = False

    def __post_init__(self) -> None:
        if self.folds is not None and self.validation is not None:
            raise UsageError(Message("{validation} takes the place of {folds}; give one of them."))
        if self.folds is not None and not (int(self.folds) == self.folds >= 2):
            raise UsageError(Message("{folds} must be a whole number from 2."))
        if self.max_time is not None and not self.max_time > 0:
            raise UsageError(Message("{max_time} must be a number of seconds above 0."))
        if self.workers is not None and not (int(self.workers) == self.workers >= 1):
            raise UsageError(Message("{workers} must be a whole number from 1."))
        if self.checkpoint_every is not None and not self.checkpoint:
            raise UsageError(Message("{checkpoint_every} needs {checkpoint}."))
        if self.checkpoint_every is not None and not self.checkpoint_every >= 0:
            raise UsageError(Message("{checkpoint_every} must be a number of seconds, 0 or more."))

    @classmethod
    def taken_from(cls, settings: dict[str, Any], problem: type[ProblemBase] | None) -> "Workflow":
        """Remove these options from `settings`, but for those that a plug-in has as its own."""
        taken = {"tunes", *(option.name for option in problem.options)} if problem else {"tunes"}
        names = [each.name for each in fields(cls) if each.name not in taken]
        return cls(**{name: settings.pop(name) for name in names if name in settings})

    def for_c(self, c: float | str | None) -> "Workflow":
        """A validation file asks for a choice by itself."""
        if c not in (None, CV) and (isinstance(c, str) or not c or not c > 0):
            raise UsageError(Message("{c} must be above 0, or cv, not {}.", c))
        if c == CV or (c is None and self.validation is not None):
            values = None if self.c_values is None else _numbers(self.c_values)
            held_out = None if self.validation is None else opened(self.validation)
            return replace(self, tunes=True, c_values=values, validation=held_out)
        for name in TUNING:
            if getattr(self, name) is not None:
                raise UsageError(Message("{} is for choosing C, so it needs {c:cv}.", option(name)))
        return self

    @property
    def has_cluster(self) -> bool:
        return self.scheduler is not None or self.workers is not None

    def deadline(self, started: float) -> float:
        return started + (self.max_time or math.inf)


def opened(data: Any) -> Source | Examples:
    """Return a file as a source, and examples in a form that can be read more than once."""
    if isinstance(data, Source | Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        return Source(data)
    from svmstruct_py.data_formats.datasets.frames import Frame, is_frame

    return Frame(data) if is_frame(data) else list(data)


def _numbers(values: Any) -> list[float]:
    try:
        numbers = sorted(set(map(float, values.split(",") if isinstance(values, str) else values)))
    except (TypeError, ValueError):
        numbers = []
    if not numbers or not all(0 < number < math.inf for number in numbers):
        raise UsageError(Message("{c_values} must be finite numbers above 0, such as 1,10,100."))
    return numbers
