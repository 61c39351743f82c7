"""The callback that writes a run's states to a file, and finds them there again."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from svmstruct_py import registry
from svmstruct_py.core.callbacks import Callback, State
from svmstruct_py.core.errors import Error, Message, UsageError, option
from svmstruct_py.core.version import __version__
from svmstruct_py.data_formats.errors import InputError, counted
from svmstruct_py.data_formats.io.output import check_writable
from svmstruct_py.data_formats.io.streams import is_stream
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.models.checkpoint_file import read_checkpoint, write_checkpoint
from svmstruct_py.training.identity import SCALE

log = logging.getLogger(__name__)

SOLVER = "--solver"
START_AFRESH = Message(
    "Remove it to start afresh, or name another file. {init} starts from a model."
)


class Checkpoint:
    """`identity` has all that the states depend on, under the words that a refusal uses."""

    def __init__(self, path: str, every: float) -> None:
        if is_stream(path) and not os.path.isdir(path):
            raise UsageError(
                Message("{checkpoint} must name a regular file, which can be read again.")
            )
        check_writable(path)
        self.path, self.every = path, every
        self.identity: dict[str, Any] = {}
        self.states: dict[str, State] = {}
        self.written_at, self.has_news = time.perf_counter(), False
        self.resumed_from, self.lock = 0, threading.Lock()
        # A run of release 0.1 took the features as given, whatever its C.
        self.follows_data = True
        if os.path.exists(path) and os.path.getsize(path):
            with self.reading():
                document = read_checkpoint(path)
                self.identity = stored.of_type(document["identity"], dict)
                self.states = stored.of_type(document["states"], dict)
                self.follows_data = bool(document.get("follows_data"))

    @property
    def c(self) -> float | None:
        with self.reading():
            return None if (text := self.identity["-c"]) == "cv" else float(text)

    def claim(self, identity: dict[str, Any]) -> Callback:
        """Return the run's callback, unless the file is another run's."""
        if self.identity and SOLVER in identity and SOLVER not in self.identity:
            identity = self._naming_the_default(identity)
        if not self.follows_data and identity["--problem"] in registry.PROBLEMS:
            identity |= {SCALE: self.identity.get(SCALE)}  # rows of cost 0 had a say in it
        for what in [*identity, *self.identity] if self.identity else ():
            if self.identity.get(what) != identity.get(what):
                message = _contrast(what, self.identity, identity)
                raise InputError(message, self.path, hint=START_AFRESH)
        with self.reading():
            done = sum(stored.whole(state.get("iteration", 0)) for state in self.states.values())
        if self.states:
            after = f", after {counted(done, 'iteration')}" if done else ""
            log.info("Resuming from %s%s", self.path, after)
        self.identity, self.resumed_from = identity, done
        return Slot(self, "")

    def _naming_the_default(self, identity: dict[str, Any]) -> dict[str, Any]:
        """A run may ask for the solver that the default chose, or for any if none has a state."""
        with self.reading():
            names = {
                each["solver"].get("name") for each in self.states.values() if "solver" in each
            }
        if names == {identity[SOLVER]}:
            return {what: value for what, value in identity.items() if what != SOLVER}
        if not names:
            self.identity[SOLVER] = identity[SOLVER]
        return identity

    def is_due(self) -> bool:
        return time.perf_counter() - self.written_at >= self.every

    def put(self, name: str, state: State) -> None:
        with self.lock:
            self.states[name], self.has_news = state, True
        if self.is_due():
            self.write()

    def write(self) -> None:
        with self.lock:
            if self.has_news:
                own = {"written_by": __version__, "identity": self.identity, "states": self.states}
                write_checkpoint(self.path, own | {"follows_data": self.follows_data})
            self.written_at, self.has_news = time.perf_counter(), False

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except stored.FAULTS as error:
            if isinstance(error, Error):
                raise
            message = f"the checkpoint is damaged: {error}."
            raise InputError(message, self.path, hint=START_AFRESH) from None


class Slot(Callback):
    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        self.checkpoint, self.name = checkpoint, name

    def load(self) -> State | None:
        return self.checkpoint.states.get(self.name)

    def is_due(self, final: bool) -> bool:
        return final or self.checkpoint.is_due()

    def save(self, state: State) -> None:
        self.checkpoint.put(self.name, state)

    def child(self, name: str) -> Callback:
        return Slot(self.checkpoint, f"{self.name}/{name}")

    def compact(self) -> None:
        if (state := self.load()) and state.get("converged_under") and "solver" in state:
            self.save({key: value for key, value in state.items() if key != "solver"})

    def reading(self) -> AbstractContextManager[object]:
        return self.checkpoint.reading()


def _contrast(what: str, then: dict[str, Any], now: dict[str, Any]) -> Message:
    if not what.startswith("-"):
        return Message("the checkpoint was made for {}.", _mention(what))
    given = [
        Message("no {}", _mention(what)) if value is None else _mention(what, value)
        for value in (then.get(what), now.get(what))
    ]
    return Message("the checkpoint was made with {}, and this run has {}.", *given)


def _mention(key: str, value: object = True) -> Message:
    """An identity's keys name options by their flags."""
    shown = "" if value is True else str(value)
    words = [
        option(word.lstrip("-").replace("-", "_"), shown) if word.startswith("-") else word
        for word in key.split()
    ]
    return Message(" ".join(["{}"] * len(words)), *words)
