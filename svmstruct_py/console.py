"""What every command does with messages and signals. Click is slow to import, and not needed."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(clear_line + prefix + record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def messages(quiet: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("svmstruct_py"), Messages()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def signal_statuses() -> Iterator[None]:
    """Exit quietly, with 128 plus the number of the signal."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread:
        # As an exception, so that a half-written file is removed on the way out.
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # Python would complain again when it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    finally:
        if in_main_thread:
            signal.signal(signal.SIGTERM, previous)
