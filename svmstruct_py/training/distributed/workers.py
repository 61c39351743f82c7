"""The shards as the driver sees them: building them, setting them to work, and mending a loss."""

import gc
import itertools
import logging
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from svmstruct_py.core.errors import ClusterError, HookError
from svmstruct_py.core.learner import Solution
from svmstruct_py.core.packed import Packed
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.training.distributed.cluster import (
    POLL_SECONDS,
    RESTART_SECONDS,
    TIMEOUTS,
    Cluster,
    polled,
)
from svmstruct_py.training.distributed.host import Broken, Host, Report, Role, Seat
from svmstruct_py.training.distributed.leader import Brief
from svmstruct_py.training.distributed.member import Member
from svmstruct_py.training.distributed.recipe import Learned
from svmstruct_py.training.distributed.shard import Order, Outline

log = logging.getLogger(__name__)

MOST_LOSSES = 3


class Lost(Exception):
    """A worker has gone, with all that it held."""

    def __init__(self, worker: str) -> None:
        self.worker = worker


class Workers:
    """`n_bytes` counts the driver's requests and replies.

    `tallies` has each worker's last report in each attempt at training, without its values, and
    `fitting_tallies` that in each attempt at fitting.
    """

    def __init__(self, cluster: Cluster, orders: Sequence[Order]) -> None:
        self.cluster, self.orders, self.n_bytes = cluster, orders, 0
        self.tallies: dict[tuple[str, int], Report] = {}
        self.fitting_tallies: dict[tuple[str, int], Report] = {}
        self._outline: Outline | None = None
        self._is_fitted = False
        self._starts: dict[str, Any] = {}  # the futures of the hosts
        self._hosts: dict[str, Any] = {}
        self._homes: dict[int, str] = {}
        self._losses = Counter[int]()
        self._attempt = self._n_breaks = 0

    def __len__(self) -> int:
        return len(self.orders)

    def prepare(self) -> Outline:
        """Have the shards read their examples, and merge each statistic that fitting asks for."""
        self._build(())
        assert self._outline is not None
        return self._outline

    def learned(self) -> Learned:
        while not (found := self._try([0], lambda _: _pickled(("learned", ())))):
            self._build(())
        learned: Learned = found[0]
        return learned

    def train(self, member: type[Member], brief: Brief, attendant: object) -> Solution | None:
        """Make an attempt. `attendant` has the methods that the leader calls.

        Return None if a worker or a message was lost. `mend` must then come before the next.
        """
        role = Role(member, len(self), brief.plan.c or 0.0, brief)
        solution: Solution | None = self._run(role, attendant)
        return solution

    def mend(self, rebuilds_all: bool) -> Packed | None:
        """Build the lost shards again. Return the last weights, if any other shard has them."""
        request = _pickled(("weights", ()))
        found = (self._try([k], lambda _: request).get(k) for k in sorted(self._homes))
        weights: Packed | None = next(filter(None, found), None)
        self._build(range(len(self)) if rebuilds_all else ())
        return weights

    def close(self) -> None:
        """A call that is still open would keep its actor, in a client that outlives the run."""
        self.cluster.cancel(list(self._starts.values()))
        self._hosts.clear()
        self._starts.clear()

    def _run(self, role: Role | None, attendant: object = None) -> Any:
        """Return the leader's result, or None if a worker or a message was lost."""
        self._attempt += 1
        try:
            calls = self._join(role)
            leader, *followers = calls
            for number in itertools.count():
                if (report := self._report(calls)).kind == "done":
                    break
                if report.kind == "progress":
                    self._n_breaks = 0
                answer = _pickled(getattr(attendant, report.kind)(*report.values))
                calls[leader] = self._send(leader, "answer", number, answer)
        except Lost as lost:
            self._forget(lost.worker)
        except Broken as error:
            self._n_breaks += 1
            if self._n_breaks > MOST_LOSSES:
                raise ClusterError(f"{error}\nThe workers must all reach each other.") from None
            log.warning("%s Trying again.", error)
        else:
            self._dismiss({worker: calls[worker] for worker in followers})
            return report.values[0]
        finally:
            self._attempt += 1  # so that any call ends what is left of this one
        return None

    def _join(self, role: Role | None) -> dict[str, Any]:
        """Return each worker's call. The first has the first shard, and leads."""
        workers = list(dict.fromkeys(self._homes[number] for number in range(len(self))))
        peers, calls = [(worker, self._starts[worker].key) for worker in workers], {}
        for rank, worker in enumerate(workers):
            own = role._replace(brief=None) if role and rank else role
            seat = Seat(rank, peers, self._shards_of(worker), own)
            calls[worker] = self._send(worker, "join", _pickled(seat))
        return calls

    def _shards_of(self, worker: str) -> list[int]:
        return sorted(number for number, home in self._homes.items() if home == worker)

    def _report(self, calls: Mapping[str, Any]) -> Report:
        """Return the next of the first worker's, unless another has one before."""
        worker, data = self._wait(calls)
        report: Report = self.cluster.read(data)
        tallies = self.tallies if self._is_fitted else self.fitting_tallies
        tallies[worker, self._attempt] = report._replace(values=())
        if report.kind == "broken":
            raise Broken(*report.values)
        return report

    def _dismiss(self, followers: Mapping[str, Any]) -> None:
        """Take their messages and tallies. The result is in hand, whatever happens to them."""
        with suppress(Lost, ClusterError):
            stops = {w: self._send(w, "stop", later=1) for w in followers}
            for worker, call in followers.items():
                self._wait({worker: stops[worker]})
                with suppress(Broken):
                    self._report({worker: call})

    def _build(self, numbers: Iterable[int]) -> None:
        """Build these shards, and any that has no worker, and fit them as the others are."""

        def request(number: int) -> bytes:
            threads = self.cluster.threads_each or workers.get(self._homes[number], 1)
            return _pickled(("build", (replace(self.orders[number], threads=threads),)))

        stale = set(numbers)
        while True:
            if not (due := [k for k in range(len(self)) if k in stale or k not in self._homes]):
                if self._is_fitted:
                    return
                self._fit()
                continue
            is_restarting = self.cluster.is_local and bool(self._losses)
            workers = self.cluster.workers(
                self.cluster.size if is_restarting else 1, RESTART_SECONDS
            )
            for number in due:
                load = Counter(self._homes.values())
                self._homes.setdefault(number, min(workers, key=load.__getitem__))
            self._is_fitted = False
            stale -= self._try(due, request).keys()

    def _fit(self) -> None:
        """Make an attempt. Every shard must come to the problem that the first came to at first."""
        if (outlines := self._run(None)) is None:
            return
        self._outline, self._is_fitted = self._outline or outlines[0], True
        for number, own in enumerate(outlines):
            if not own or not self._outline or own.digest != self._outline.digest:
                raise HookError(
                    f"shard {number + 1} has not fitted the same problem as the others: its size, "
                    "scale or state differs.\nThese must follow from the merged statistics "
                    "alone, and not from chance or the order of a set."
                )

    def _try(self, numbers: Iterable[int], request: Callable[[int], bytes]) -> dict[int, Any]:
        """Leave out the shards whose workers are lost."""
        # Dask's earlier calls are in reference cycles, with their requests and replies.
        gc.collect(1)
        calls, found = {}, {}
        for number in numbers:
            if worker := self._homes.get(number):
                try:
                    calls[number] = {worker: self._send(worker, "call", number, request(number))}
                except Lost:
                    self._forget(worker)
        for number, call in calls.items():
            try:
                if number in self._homes:
                    found[number] = self.cluster.read(self._wait(call)[1])
            except Lost as lost:
                self._forget(lost.worker)
        return {number: found[number] for number in found if number in self._homes}

    def _send(self, worker: str, method: str, *arguments: Any, later: int = 0) -> Any:
        if worker not in self._hosts:
            client = self.cluster.client
            self._starts[worker] = client.submit(Host, actor=True, workers=[worker], pure=False)
            # An actor binds itself to the current client, which may be another of the caller's.
            with client.as_current():
                self._hosts[worker] = self._wait({worker: self._starts[worker]})[1]
        self.n_bytes += sum(len(each) for each in arguments if isinstance(each, bytes))
        try:
            return getattr(self._hosts[worker], method)(self._attempt + later, *arguments)
        except RuntimeError:
            raise Lost(worker) from None

    def _wait(self, calls: Mapping[str, Any]) -> tuple[str, Any]:
        """Wait for the first of the calls, and look at the others now and then."""
        while True:
            worker = next((w for w, call in calls.items() if call.done()), next(iter(calls)))
            has_begun = worker in self._hosts
            try:
                result = calls[worker].result(POLL_SECONDS) if has_begun else polled(calls[worker])
            except TIMEOUTS:
                # A paused worker serves the actor that it has, but starts none.
                able = self.cluster.present() if has_begun else self.cluster.running()
                for each in calls:
                    if each not in able or self._starts[each].status == "cancelled":
                        raise Lost(each) from None
            except Exception:
                # Our own errors come as replies.
                raise Lost(worker) from None
            else:
                self.n_bytes += len(result) if isinstance(result, bytes) else 0
                return worker, result

    def _forget(self, worker: str) -> None:
        lost = self._shards_of(worker)
        self.cluster.write_off(worker)
        self._hosts.pop(worker, None)
        self.cluster.cancel([self._starts.pop(worker)])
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


def _pickled(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
