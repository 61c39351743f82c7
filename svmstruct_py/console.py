"""What every command does with messages and signals. Click is slow to import, and not needed."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from svmstruct_py.data_formats.errors import as_flag, spelling
from svmstruct_py.data_formats.io.output import remove_unfinished

# Python makes an exception of SIGINT by itself. Windows has no SIGHUP.
ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
STOPPING = (signal.SIGINT, *ENDING)
GRACE_SECONDS = 0.3


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
        with spelling(as_flag):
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
    try:
        with _watching_signals() if in_main_thread else nullcontext():
            yield
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # Python would complain again when it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


@contextmanager
def _watching_signals() -> Iterator[None]:
    """A signal becomes an exception, which Python cannot raise while a compiled loop runs.

    One search may take minutes, so a thread that hears of the signal at once ends the
    process if the exception has not done so in time.
    """
    listener, speaker = os.pipe()
    if hasattr(os, "set_blocking"):  # not on Windows before Python 3.12, where none is needed
        os.set_blocking(speaker, False)
    finished = threading.Event()

    def watch() -> None:
        with open(listener, "rb", buffering=0) as pipe:
            while numbers := pipe.read(1):
                if numbers[0] in STOPPING and not finished.wait(GRACE_SECONDS):
                    remove_unfinished()
                    os._exit(128 + numbers[0])

    threading.Thread(target=watch, daemon=True).start()
    wakeup = signal.set_wakeup_fd(speaker, warn_on_full_buffer=False)
    previous = {
        number: signal.signal(number, lambda number, _: sys.exit(128 + number))
        for number in ENDING
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        finished.set()
        os.close(speaker)
