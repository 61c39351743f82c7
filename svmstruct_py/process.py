"""Settings of the whole process, which only our own programs may change, never the library."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from svmstruct_py.cython_ext.base import heap
from svmstruct_py.data_formats.io import standard_streams
from svmstruct_py.data_formats.io.output import remove_unfinished

HEAP_BYTES = 64 << 20
# Enough that the imports which a program puts off start few collections.
YOUNG_OBJECTS = 50_000
# Python makes an exception of SIGINT by itself. Windows has no SIGHUP.
ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
STOPPING = (signal.SIGINT, *ENDING)
GRACE_SECONDS = 0.3


@contextmanager
def starting(uses_blas: bool) -> Iterator[None]:
    """Set the process up around a program's imports, which come before NumPy's or include it."""
    standard_streams.guard()
    # BLAS's idle threads spin for 2^28 cycles by default, which takes a core from ours.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if not uses_blas:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    heap.reserve(HEAP_BYTES)
    # Modules are never garbage, and searching them would take a fifth of a short run.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()


def without_teardown(program: Callable[[], int]) -> int:
    """Run a program that closes its own files. Python then exits without freeing each object."""
    statuses: list[int] = []

    # Handlers run in reverse order, so those of the program's own imports come first.
    @atexit.register
    def leave() -> None:
        if statuses:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(statuses[0])

    statuses.append(program())
    return statuses[0]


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
