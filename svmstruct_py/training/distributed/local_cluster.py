"""Starting a Dask cluster on loopback. Its processes end with their parent, however that ends."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from typing import Any

from svmstruct_py.core.errors import ClusterError
from svmstruct_py.core.pool import available_cores
from svmstruct_py.data_formats.errors import counted

LOOPBACK = "127.0.0.1"
SETTINGS: dict[str, Any] = {
    "distributed.worker.profile.enabled": False,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def local_cluster(workers: int, threads: int | None) -> Iterator[tuple[str, Any]]:
    """Yield the scheduler's address, and the keys that keep the machine's other users out."""
    import dask
    from distributed import LocalCluster

    with _environment_kept(), _script_hidden(), dask.config.set(SETTINGS), ExitStack() as stack:
        try:
            with _deaf_children():
                cluster = LocalCluster(
                    n_workers=workers,
                    threads_per_worker=threads or max(available_cores() // workers, 1),
                    host=LOOPBACK,
                    protocol="tls",
                    security=True,
                    scheduler_port=0,
                    dashboard_address=None,
                    worker_dashboard_address=f"{LOOPBACK}:0",
                    scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
                    memory_limit=0,
                    silence_logs=logging.CRITICAL + 1,
                )
                stack.callback(cluster.close)
        except (OSError, RuntimeError, ImportError) as error:
            raise ClusterError(f"cannot start {counted(workers, 'worker')}: {error}") from None
        yield cluster.scheduler_address, cluster.security


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Dask sets its workers' variables in this process."""
    earlier = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - earlier.keys():
            del os.environ[name]
        os.environ.update(earlier)


@contextmanager
def _script_hidden() -> Iterator[None]:
    """A spawned process runs its parent's script again, unless that seems a package's __main__."""
    script = sys.modules["__main__"]
    earlier, script.__spec__ = getattr(script, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        script.__spec__ = earlier


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C and a hang-up reach the whole family, and only the driver should answer them.

    Dask's threads and processes inherit a blocked signal. Python's resource tracker would
    unblock SIGINT on starting, and would complain of what it clears up after a sudden end.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    filters = os.environ.get("PYTHONWARNINGS", "")
    os.environ["PYTHONWARNINGS"] = f"{filters},ignore:resource_tracker".lstrip(",")
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
