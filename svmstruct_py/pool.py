"""Running kernels that release the GIL on several threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from svmstruct_py.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")
Worker = TypeVar("Worker")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool:
    """A context manager. With one thread, everything runs in the caller's."""

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise UsageError("--threads must be at least 1.")
        self.threads = threads or available_cores()
        self._executor = ThreadPoolExecutor(self.threads)

    def __enter__(self) -> "Pool":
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
            wait(helpers)
        for helper in helpers:
            helper.result()
