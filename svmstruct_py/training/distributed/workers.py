"""The shards as the driver sees them: asking them all, and building a lost one again."""

import gc
import logging
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from svmstruct_py.core.errors import ClusterError, HookError
from svmstruct_py.core.packed import Packed
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.training.distributed.connection import POLL_SECONDS, TIMEOUTS, Cluster
from svmstruct_py.training.distributed.shard import Host, Order, Outline

log = logging.getLogger(__name__)

MOST_LOSSES = 3
# A local worker is started again within this time.
RESTART_SECONDS = 10


class Lost(Exception):
    """A worker has gone, with all that it held."""


class Workers:
    """`n_bytes` counts requests and replies. `n_rebuilt` tells a solver that α was lost."""

    def __init__(self, cluster: Cluster, orders: Sequence[Order]) -> None:
        self.cluster, self.orders = cluster, orders
        self.n_bytes = self.n_rebuilt = 0
        self._merged: list[bytes] = []
        self._latent: Packed | None = None
        self._hosts: dict[str, Any] = {}
        self._homes: dict[int, str] = {}
        self._losses = Counter[int]()

    def __len__(self) -> int:
        return len(self.orders)

    def prepare(self) -> Outline:
        """Have the shards read their examples, and merge each statistic that fitting asks for."""
        parts = self._build(range(len(self)))
        while all(isinstance(part, bytes) for part in parts):
            self._merged.append(self.ask_first("merge", parts))
            parts = self.ask("advance", len(self._merged), self._merged[-1])
        if len({repr(part._replace(summary="")) for part in parts}) > 1:
            raise HookError(
                "the shards have come to different sizes or scales. A problem must set these in "
                "fit, from merged statistics alone."
            )
        outline: Outline = parts[0]
        return outline

    def impute(self, w: Packed) -> bool:
        changed = any(self.ask("impute", w))
        self._latent = w
        return changed

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        """Return each shard's answer. A lost shard answers once it has been built again."""
        request = _request(method, arguments)
        return self._ask(range(len(self)), lambda _: request)

    def ask_each(self, method: str, arguments_of: Callable[[int], tuple[Any, ...]]) -> list[Any]:
        return self._ask(range(len(self)), lambda number: _request(method, arguments_of(number)))

    def ask_first(self, method: str, *arguments: Any) -> Any:
        return self._ask([0], lambda _: _request(method, arguments))[0]

    def close(self) -> None:
        self._hosts.clear()

    def _ask(self, numbers: Sequence[int], request: Callable[[int], bytes]) -> list[Any]:
        found: dict[int, Any] = {}
        while True:
            found |= self._try([k for k in numbers if k not in found], request)
            if len(found) == len(numbers):
                return [found[number] for number in numbers]
            lost = [number for number in range(len(self)) if number not in self._homes]
            self._build(lost)
            self.n_rebuilt += len(lost)

    def _build(self, numbers: Sequence[int]) -> list[Any]:
        def request(number: int) -> bytes:
            threads = self.cluster.threads_each or workers[self._homes[number]]
            order = replace(self.orders[number], merged=self._merged, latent=self._latent)
            return _request("build", (replace(order, threads=threads),))

        found: dict[int, Any] = {}
        while homeless := [number for number in range(len(self)) if number not in self._homes]:
            is_restarting = self.cluster.is_local and bool(self._losses)
            workers = self.cluster.workers(
                self.cluster.size if is_restarting else 1, RESTART_SECONDS
            )
            for number in homeless:
                load = Counter(self._homes.values())
                self._homes[number] = min(workers, key=load.__getitem__)
            found |= self._try(homeless, request)
        return [found[number] for number in numbers]

    def _try(self, numbers: Iterable[int], request: Callable[[int], bytes]) -> dict[int, Any]:
        """Leave out the shards whose workers are lost."""
        # Dask's earlier calls are in reference cycles, with their requests and replies.
        gc.collect(1)
        calls, found = {}, {}
        for number in numbers:
            if worker := self._homes.get(number):
                self.n_bytes += len(data := request(number))
                try:
                    calls[number] = worker, self._send(worker, number, data)
                except Lost:
                    self._forget(worker)
        for number, (worker, call) in calls.items():
            try:
                if number in self._homes:
                    self.n_bytes += len(data := self._wait(worker, call))
                    found[number] = self.cluster.read(data)
            except Lost:
                self._forget(worker)
        return {number: found[number] for number in found if number in self._homes}

    def _send(self, worker: str, number: int, data: bytes) -> Any:
        if worker not in self._hosts:
            start = self.cluster.client.submit(Host, actor=True, workers=[worker], pure=False)
            self._hosts[worker] = self._wait(worker, start)
        try:
            return self._hosts[worker].call(number, data)
        except RuntimeError:
            raise Lost from None

    def _wait(self, worker: str, future: Any) -> Any:
        while True:
            try:
                return future.result(POLL_SECONDS)
            except TIMEOUTS:
                if worker not in self.cluster.present():
                    raise Lost from None
            except Exception:
                # Our own errors come as replies.
                raise Lost from None

    def _forget(self, worker: str) -> None:
        lost = [number for number, home in self._homes.items() if home == worker]
        self.cluster.write_off(worker)
        self._hosts.pop(worker, None)
        self._losses.update(lost)
        for number in lost:
            del self._homes[number]
            if self._losses[number] > MOST_LOSSES:
                raise ClusterError(
                    f"{self._losses[number]} workers have died with shard {number + 1}. "
                    "If they ran out of memory, use more workers."
                )
        log.warning(
            "lost the worker at %s; building %s again.", worker, counted(len(lost), "shard")
        )


def _request(method: str, arguments: tuple[Any, ...]) -> bytes:
    return pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL)
