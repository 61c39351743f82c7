"""Joining a Dask cluster."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from svmstruct_py.core.errors import ClusterError, Message, UsageError, option
from svmstruct_py.training.distributed.cluster import Cluster
from svmstruct_py.training.distributed.local_cluster import local_cluster

CONNECT_SECONDS = 5
DASK_LOGGERS = ("distributed", "tornado", "asyncio")


@contextmanager
def connect(scheduler: Any, workers: int | None, threads: int | None) -> Iterator[Cluster]:
    """Use so many workers of `scheduler`, or of the caller's client, or else start so many here.

    `scheduler` is an address or a `Client`.
    """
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
        is_given = isinstance(scheduler, distributed.Client)
        client = scheduler if is_given else _callers_client(scheduler)
        if is_given and (client.asynchronous or client.status != "running"):
            raise UsageError(Message("{scheduler} must be a Client that is open and synchronous."))
        is_local = client is None and scheduler is None
        if client is None:
            stack.enter_context(_quiet_dask())
            address, keys = scheduler, None
            if is_local:
                assert workers is not None
                address, keys = stack.enter_context(local_cluster(workers, threads))
            own = {"security": keys, "direct_to_workers": is_local, "set_as_default": False}
            client = _joined(partial(distributed.Client, address, **own), address)
            stack.callback(_close, client)
        cluster = Cluster(client, threads, is_local)
        stack.enter_context(cluster.kept_awake())
        cluster.take(workers, insists=is_local or scheduler is not None)
        yield cluster


def _callers_client(address: str | None) -> Any:
    """Return Dask's current client, if there is one and `address` names no other scheduler."""
    from distributed import Client

    try:
        client = Client.current()
    except ValueError:
        return None
    is_usable = client.status == "running" and not client.asynchronous
    return client if is_usable and address in (None, client.scheduler.address) else None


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
