"""Settings of the whole process, which only our own programs may change, never the library."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from svmstruct_py.cython_ext.base import heap
from svmstruct_py.data_formats.io import standard_streams

HEAP_BYTES = 64 << 20
# Enough that the imports which a program puts off start few collections.
YOUNG_OBJECTS = 50_000


@contextmanager
def starting(uses_blas: bool) -> Iterator[None]:
    """Set the process up around a program's imports, which must include NumPy's."""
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
