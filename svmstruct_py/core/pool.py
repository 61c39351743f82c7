"""Running kernels that release the GIL on several threads."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from svmstruct_py.core.errors import Message, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from concurrent.futures import Future
    from typing import TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")
    Worker = TypeVar("Worker")

SMALL_FILE_BYTES = 1 << 17
_is_small = ContextVar("is_small", default=False)


@contextmanager
def sized_for(path: str) -> Iterator[None]:
    """Work on a small file is over in about the time that it takes to look up a CPU quota."""
    token = _is_small.set(os.path.isfile(path) and os.path.getsize(path) < SMALL_FILE_BYTES)
    try:
        yield
    finally:
        _is_small.reset(token)


def available_cores() -> int:
    """Return the cores that the process may run on, or its container's quota if that is less."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return cores if cores == 1 or _is_small.get() else min(cores, math.ceil(_quota() or cores))


@cache
def _quota() -> float | None:
    import proclimits  # slow to import

    return proclimits.get_cpu_limit()


class Pool:
    """A context manager. With one thread, everything runs in the caller's."""

    def __init__(self, threads: int | None = None) -> None:
        from concurrent.futures import ThreadPoolExecutor  # slow to import

        if threads is not None and threads < 1:
            raise UsageError(Message("{threads} must be at least 1."))
        self.threads = threads or available_cores()
        self._executor = ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(cancel_futures=True)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
    ) -> Iterator[Result]:
        """Yield results in order, reading only a few items ahead, or `ahead` of them."""
        if self.threads == 1:
            yield from map(function, items)
            return
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(self._executor.submit(function, item))
            if len(running) > max(2 * self.threads, ahead):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def each(self, function: Callable[[Item], object], items: Iterable[Item]) -> None:
        """Call the function for each item, on whichever thread is free."""
        self.share(lambda _, item: function(item), range(self.threads), items)

    def share(
        self,
        function: Callable[[Worker, Item], object],
        workers: Sequence[Worker],
        items: Iterable[Item],
    ) -> None:
        """Give each item to whichever worker is free. No worker runs on two threads."""
        queue = deque(items)

        def serve(worker: Worker) -> None:
            try:
                while True:
                    try:
                        item = queue.popleft()
                    except IndexError:
                        return
                    function(worker, item)
            finally:
                queue.clear()

        helpers = [self._executor.submit(serve, worker) for worker in workers[1 : len(queue)]]
        try:
            serve(workers[0])
        finally:
            for helper in helpers:
                helper.exception()  # which waits
        for helper in helpers:
            helper.result()
