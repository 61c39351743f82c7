"""A Dask cluster: which of its workers can be used, and giving them independent jobs."""

import asyncio
import logging
import pickle
import pkgutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from svmstruct_py.core.errors import ClusterError, Message
from svmstruct_py.core.version import __version__
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.training.distributed.replies import Reader, reply

log = logging.getLogger(__name__)

WORKER_SECONDS, SILENT_SECONDS, POLL_SECONDS = 60, 300, 0.5
# A local worker is started again within this time.
RESTART_SECONDS = 10
USABLE = ("init", "running")
# Each is asked for by name, since a worker with another version may lack any code of ours.
VERSIONS = {
    "svmstruct-py": "svmstruct_py.core.version:__version__",
    "distributed": "distributed:__version__",
    "Python": "sys:implementation.cache_tag",
}
# These are two classes before Python 3.11.
TIMEOUTS = (TimeoutError, asyncio.TimeoutError)


class Cluster:
    """`size` is how many workers the run began with."""

    def __init__(self, client: Any, threads: int | None, is_local: bool) -> None:
        self.client, self.address, self.is_local = client, client.scheduler.address, is_local
        self.read, self.threads_each, self.size = Reader(), threads, 0
        self._checked: set[str] = set()
        self._lost: set[str] = set()
        self._paused: dict[str, float] = {}  # since when
        self._check_scheduler()

    def take(self, wanted: int | None, insists: bool) -> None:
        """Use so many workers, or all. Unless it `insists`, fewer will do."""
        found = self.workers(wanted or 1, None if insists else RESTART_SECONDS)
        self.size = min(wanted or len(found), len(found))
        if wanted and self.size < wanted:
            has = counted(self.size, "worker") + f" and {len(self._paused)} paused" * bool(
                self._paused
            )
            text = "the scheduler at {} has {}, and {workers} asks for {}."
            if insists:
                raise ClusterError(Message(text, self.address, has, wanted))
            log.warning(Message(text, self.address, has, wanted))

    @contextmanager
    def kept_awake(self) -> Iterator[None]:
        """A scheduler's `idle-timeout` sees only tasks, which the shards' work is not."""
        seconds, has_ended = self.client.run_on_scheduler(_idle_timeout), threading.Event()

        def nudge() -> None:
            latest = deque[Any](maxlen=1)
            with suppress(Exception):  # the run itself finds out that the scheduler has gone
                while not has_ended.is_set():
                    latest.append(self.client.submit(int, pure=False))
                    has_ended.wait(seconds / 4)

        if seconds:
            threading.Thread(target=nudge, daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()

    @property
    def threads(self) -> int:
        return sum(list(self.workers().values())[: self.size])

    def present(self) -> set[str]:
        """Return the workers that the scheduler has now."""
        self._lost &= (found := set(self._ask_scheduler("ncores")))
        return found - self._lost

    def running(self) -> dict[str, int]:
        """Return the threads of each worker that would start a task now. Each has our versions."""
        found = self._ask_scheduler("identity")["workers"]
        self._lost &= found.keys()
        paused = [worker for worker, own in found.items() if own["status"] == "paused"]
        for worker in sorted({*paused} - self._paused.keys()):
            log.warning("Dask has paused the worker at %s, which is short of memory.", worker)
        self._paused = {worker: self._paused.get(worker, time.perf_counter()) for worker in paused}
        usable = [w for w in sorted(found.keys() - self._lost) if found[w]["status"] in USABLE]
        self._check_workers([worker for worker in usable if worker not in self._checked])
        return {worker: found[worker]["nthreads"] for worker in usable}

    def write_off(self, worker: str) -> None:
        """The scheduler may not know yet that it has gone."""
        self._lost.add(worker)
        self.present()

    def workers(self, wanted: int = 1, seconds: float | None = None) -> dict[str, int]:
        """As `running`, after waiting for so many."""
        started, has_told = time.perf_counter(), self.is_local
        while len(found := self.running()) < wanted:
            if time.perf_counter() - started > (seconds if found and seconds else WORKER_SECONDS):
                break
            if not has_told:
                log.info("Waiting for %s at %s", counted(wanted, "worker"), self.address)
            has_told = True
            time.sleep(POLL_SECONDS / 2)
        if not found and self._paused:
            raise _paused_for_good(min(self._paused))
        if not found:
            raise ClusterError(
                f"the scheduler at {self.address} has had no worker for {WORKER_SECONDS} s.\n"
                f"Start some with: dask worker {self.address}"
            )
        return found

    def map(self, work: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """Yield the results of independent jobs in order. Dask repeats those of a lost worker."""
        running, ahead, where = deque[Any](), 4 * self.threads, self._where()
        for arguments in jobs:
            running.append(self.client.submit(reply, work, *arguments, pure=False, **where))
            while running and (len(running) > ahead or running[0].done()):
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def run(
        self, work: Callable[..., Any], *arguments: Any, watch: Callable[[], None] = lambda: None
    ) -> Any:
        """Do one job. `watch` is called while it waits, and may raise."""
        job = self.client.submit(reply, work, *arguments, pure=False, **self._where())
        return self._result(job, watch)

    def share(self, value: object) -> Any:
        """Return what stands for `value` among a job's arguments. A worker is sent it once."""
        return self.client.submit(pickle.loads, pickle.dumps(value), pure=False)

    def cancel(self, futures: list[Any]) -> None:
        """Have Dask drop them, whoever still refers to them. This does not wait."""

        async def cancel() -> None:
            with suppress(Exception):  # a scheduler that has gone holds nothing
                await self.client.cancel(futures, asynchronous=True)

        if self.client.status == "running":
            self.client.loop.add_callback(cancel)

    def _ask_scheduler(self, question: str) -> Any:
        """The client's own methods would wait for ever on one that is frozen."""
        try:
            if self.client.status != "running":
                raise OSError
            ask = getattr(self.client.scheduler, question)
            return self.client.sync(ask, callback_timeout=SILENT_SECONDS)
        except (OSError, RuntimeError, AttributeError, *TIMEOUTS):
            raise ClusterError(f"the scheduler at {self.address} is gone.") from None

    def _where(self) -> dict[str, Any]:
        if len(workers := list(self.workers())) <= self.size:
            return {}
        return {"workers": workers[: self.size], "allow_other_workers": True}

    def _result(self, future: Any, watch: Callable[[], None] = lambda: None) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                data = polled(future)
            except TIMEOUTS:
                watch()
                self._require_a_worker(future)
            except KilledWorker:
                raise ClusterError(
                    "every worker that took one of the jobs died. They may be out of memory."
                ) from None
            except Exception as error:
                self.present()
                raise ClusterError(f"Dask could not run a job: {error}") from None
            else:
                return self.read(data)

    def _require_a_worker(self, job: Any) -> None:
        """A paused worker ends the tasks that it has begun, and keeps the others waiting."""
        if not (running := self.running()) and not self._paused:
            self.workers()
        now = time.perf_counter()
        if not (late := {w for w, since in self._paused.items() if now - since > WORKER_SECONDS}):
            return
        busy = self.client.call_stack().keys()
        self._paused |= dict.fromkeys(late, now)
        holders = {w for w, keys in self.client.processing().items() if job.key in keys}
        if not running and not busy:
            holders = late
        if (stuck := holders & late - busy) and not job.done():
            raise _paused_for_good(min(stuck))

    def _check_workers(self, workers: list[str]) -> None:
        for package, name in VERSIONS.items() if workers and not self.is_local else ():
            found = self.client.run(pkgutil.resolve_name, name, workers=workers, on_error="return")
            for worker, theirs in found.items():
                # One that has just died will be missed in its turn.
                if not isinstance(theirs, OSError):
                    _require_version(f"the worker at {worker}", package, theirs)
        self._checked.update(workers)

    def _check_scheduler(self) -> None:
        """It unpickles every job, so it needs our code too."""
        for package, name in () if self.is_local else VERSIONS.items():
            try:
                theirs = self.client.run_on_scheduler(pkgutil.resolve_name, name)
            except (ImportError, AttributeError) as error:
                theirs = error
            _require_version(f"the scheduler at {self.address}", package, theirs)


def polled(future: Any) -> Any:
    """Return a task's result, or time out if the task does not end soon.

    A time limit that cuts the fetching short can spoil the client's later fetches too.
    """
    future.exception(POLL_SECONDS)
    return future.result(SILENT_SECONDS)


def _idle_timeout(dask_scheduler: Any) -> Any:
    return dask_scheduler.idle_timeout


def _paused_for_good(worker: str) -> ClusterError:
    return ClusterError(
        f"the worker at {worker} has been paused for {WORKER_SECONDS} s, and holds the run up.\n"
        "Give the workers more memory, or start them with --memory-limit 0."
    )


def _require_version(whose: str, package: str, theirs: object) -> None:
    if theirs != (own := pkgutil.resolve_name(VERSIONS[package])):
        has = f"no {package}" if isinstance(theirs, Exception) else f"{package} {theirs}"
        raise ClusterError(
            f"{whose} has {has}, but this machine has {own}.\n"
            f"Install svmstruct-py {__version__}, and the same Python and Dask, on all."
        )
