"""Joining a Dask cluster, and giving it independent jobs."""

import asyncio
import logging
import pickle
import pkgutil
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from svmstruct_py.core.errors import ClusterError, Message, UsageError, option
from svmstruct_py.core.version import __version__
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.training.distributed.local_cluster import local_cluster
from svmstruct_py.training.distributed.replies import Reader, reply

log = logging.getLogger(__name__)

CONNECT_SECONDS, WORKER_SECONDS, POLL_SECONDS = 5, 60, 0.5
# Each is asked for by name, since a worker with another version may lack any code of ours.
VERSIONS = {
    "svmstruct-py": "svmstruct_py.core.version:__version__",
    "distributed": "distributed:__version__",
    "Python": "sys:implementation.cache_tag",
}
# These are two classes before Python 3.11.
TIMEOUTS = (TimeoutError, asyncio.TimeoutError)
DASK_LOGGERS = ("distributed", "tornado", "asyncio")


class Cluster:
    """`size` is how many workers the run began with."""

    def __init__(
        self, client: Any, address: str, wanted: int | None, threads: int | None, is_local: bool
    ) -> None:
        self.client, self.address, self.is_local = client, address, is_local
        self.read, self.threads_each = Reader(), threads
        self._checked: set[str] = set()
        self._lost: set[str] = set()
        self._check_scheduler()
        self.size = wanted or len(self.workers())
        if wanted and len(found := self.workers(wanted)) < wanted:
            raise ClusterError(
                Message(
                    "the scheduler at {} has {}, and {workers} asks for {}.",
                    address,
                    counted(len(found), "worker"),
                    wanted,
                )
            )

    @property
    def threads(self) -> int:
        return sum(list(self.workers().values())[: self.size])

    def present(self) -> dict[str, int]:
        """Return the threads of each worker that the scheduler has now."""
        try:
            if self.client.status != "running":
                raise OSError
            found = self.client.nthreads()
        except (OSError, RuntimeError, AttributeError):
            raise ClusterError(f"the scheduler at {self.address} is gone.") from None
        self._lost &= found.keys()
        return {worker: found[worker] for worker in sorted(found.keys() - self._lost)}

    def write_off(self, worker: str) -> None:
        """The scheduler may not know yet that it has gone."""
        self._lost.add(worker)
        self.present()

    def workers(self, wanted: int = 1, seconds: float = WORKER_SECONDS) -> dict[str, int]:
        """As `present`, after waiting for so many. Each has our versions."""
        started, has_told = time.perf_counter(), self.is_local
        while len(found := self.present()) < wanted:
            if time.perf_counter() - started > (seconds if found else WORKER_SECONDS):
                break
            if not has_told:
                log.info("Waiting for %s at %s", counted(wanted, "worker"), self.address)
            has_told = True
            time.sleep(POLL_SECONDS / 5)
        if not found:
            raise ClusterError(
                f"the scheduler at {self.address} has had no worker for {WORKER_SECONDS} s.\n"
                f"Start some with: dask worker {self.address}"
            )
        self._check_workers(sorted(found.keys() - self._checked))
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

    def _where(self) -> dict[str, Any]:
        if len(workers := list(self.workers())) <= self.size:
            return {}
        return {"workers": workers[: self.size], "allow_other_workers": True}

    def _result(self, future: Any, watch: Callable[[], None] = lambda: None) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                data = future.result(POLL_SECONDS)
            except TIMEOUTS:
                watch()
                self.workers()
            except KilledWorker:
                raise ClusterError(
                    "every worker that took one of the jobs died. They may be out of memory."
                ) from None
            except Exception as error:
                self.workers()
                raise ClusterError(f"Dask could not run a job: {error}") from None
            else:
                return self.read(data)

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


def _require_version(whose: str, package: str, theirs: object) -> None:
    if theirs != (own := pkgutil.resolve_name(VERSIONS[package])):
        has = f"no {package}" if isinstance(theirs, Exception) else f"{package} {theirs}"
        raise ClusterError(
            f"{whose} has {has}, but this machine has {own}.\n"
            f"Install svmstruct-py {__version__}, and the same Python and Dask, on all."
        )


@contextmanager
def connect(scheduler: str | None, workers: int | None, threads: int | None) -> Iterator[Cluster]:
    """Join `scheduler` and use so many of its workers, or else start so many here."""
    try:
        import distributed
    except ImportError:
        raise UsageError(
            Message(
                "{} needs Dask: pip install 'svmstruct-py[distributed]'",
                option("workers" if scheduler is None else "scheduler"),
            )
        ) from None
    with ExitStack() as stack:
        stack.enter_context(_quiet_dask())
        if scheduler is None:
            assert workers is not None
            address, keys = stack.enter_context(local_cluster(workers, threads))
        else:
            address, keys = scheduler, None
        join = partial(
            distributed.Client, address, security=keys, direct_to_workers=scheduler is None
        )
        stack.callback(_close, client := _joined(join, address))
        yield Cluster(client, address, workers, threads, is_local=scheduler is None)


def _joined(join: Callable[..., Any], address: str) -> Any:
    """Dask waits for ever on a port that is open but silent, so it gets a thread to do that on."""
    client = Future[Any]()

    def attempt() -> None:
        try:
            client.set_result(join(timeout=CONNECT_SECONDS))
        except Exception as error:
            client.set_exception(error.__cause__ or error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return client.result(2 * CONNECT_SECONDS)
    except Exception as error:
        client.add_done_callback(lambda late: late.exception() or late.result().close())
        reason = str(error).rpartition(">: ")[2].rstrip(".") or "no answer"
        raise ClusterError(
            f"cannot reach a Dask scheduler at {address}: {reason}.\n"
            "Give the address that `dask scheduler` prints, as in tcp://host:8786."
        ) from None


def _close(client: Any) -> None:
    with suppress(OSError):
        client.close(CONNECT_SECONDS)


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """What goes wrong is reported once, in our own words."""
    loggers = [logging.getLogger(name) for name in DASK_LOGGERS]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"distributed\.")
        # A signal can end the run between the making of a call and its start.
        warnings.filterwarnings("ignore", r"coroutine 'ActorFuture\.", RuntimeWarning)
        for logger in loggers:
            logger.setLevel(logging.CRITICAL + 1)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
