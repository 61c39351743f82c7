"""Bringing a worker's result, messages and errors back, as if the work had been done here."""

import logging
import pickle
import traceback
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from svmstruct_py.core.errors import Error
from svmstruct_py.data_formats.errors import Message

log = logging.getLogger(__name__)

_messages: ContextVar[list[tuple[int, str | Message]]] = ContextVar("messages")
# A worker that is a thread of the driver has the driver's own logging.
_readers = weakref.WeakSet["Reader"]()


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """A `Message` stays one, since only the driver knows how its options are spelled."""
        text: str | Message = record.getMessage()
        if isinstance(values := record.args, tuple) and Message in map(type, values):
            text = Message(record.msg.replace("%s", "{}"), *values)
        _messages.get([]).append((record.levelno, text))


_COLLECTOR = _Collector()


def reply(work: Callable[..., Any], *arguments: Any) -> bytes:
    """Do some work on a worker. Whatever Dask itself then raises is a fault of the cluster."""
    logger, result, failure = logging.getLogger("svmstruct_py"), None, None
    if not _readers:
        logger.addHandler(_COLLECTOR)
        logger.setLevel(logging.INFO)
    token = _messages.set(messages := list[tuple[int, str | Message]]())
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            result = work(*arguments)
    except (Error, OverflowError, MemoryError) as error:
        failure = _portable(error)
    except SystemExit:
        failure = Error("the plug-in tried to end its worker's process.")
    except Exception:
        failure = RuntimeError(f"on a worker:\n{traceback.format_exc()}")
    finally:
        _messages.reset(token)
    return pickle.dumps((result, failure, messages), pickle.HIGHEST_PROTOCOL)


def interim(result: object) -> bytes:
    """Return a reply from within `reply`, with the messages so far."""
    data = pickle.dumps((result, None, messages := _messages.get()), pickle.HIGHEST_PROTOCOL)
    messages.clear()
    return data


def _portable(error: Exception) -> Exception:
    """The driver cannot import a plug-in's own class of errors."""
    if isinstance(error, MemoryError):
        return Error("a worker ran out of memory.")
    is_known = type(error).__module__.partition(".")[0] in ("svmstruct_py", "builtins")
    return error if is_known else Error(str(error))


class Reader:
    """Opens replies. A message that many workers send is shown once."""

    def __init__(self) -> None:
        self._shown: set[str] = set()
        _readers.add(self)

    def __call__(self, data: bytes) -> Any:
        result, failure, messages = pickle.loads(data)
        for level, text in messages:
            if str(text) not in self._shown:
                self._shown.add(str(text))
                log.log(level, "%s", text)
        if failure is not None:
            raise failure
        return result
