"""The Dask actor that holds a worker's shards, and carries its messages."""

import asyncio
import itertools
import math
import pickle
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from svmstruct_py.core.errors import ClusterError
from svmstruct_py.training.distributed.fitting import fit_together
from svmstruct_py.training.distributed.leader import Brief, lead
from svmstruct_py.training.distributed.member import Member
from svmstruct_py.training.distributed.replies import interim, reply
from svmstruct_py.training.distributed.shard import Shard
from svmstruct_py.training.distributed.team import Team

DRIVER, WATCH_SECONDS = -1, 1.0
# The attempt, the sender's rank, and the message's number.
Label = tuple[int, int, int]


class Broken(ClusterError):
    """A message could not be sent, or the driver has called the attempt off."""


class Role(NamedTuple):
    """A worker's part in training."""

    member: type[Member]
    n_shards: int
    c: float
    brief: Brief | None  # for the leader


class Seat(NamedTuple):
    """A worker's place in one attempt. `peers` are addresses and actors' keys."""

    rank: int
    peers: Sequence[tuple[str, str]]
    shards: Sequence[int]
    role: Role | None  # None if the attempt is to fit the shards


class Report(NamedTuple):
    """`kind` is "done", "broken", or what the leader wants of the driver."""

    kind: str
    values: tuple[Any, ...]
    n_rounds: int
    n_bytes: int


class Mail:
    """Messages that wait for the working thread. They may come before their attempt has begun."""

    def __init__(self) -> None:
        self._attempt, self._fault, self._changed = 0.0, "", threading.Condition()
        self._waiting: dict[Label, bytes] = {}

    def begin(self, attempt: float) -> None:
        with self._changed:
            if attempt > self._attempt:
                self._attempt, self._fault = attempt, ""
                self._waiting = {k: data for k, data in self._waiting.items() if k[0] >= attempt}
                self._changed.notify_all()

    def fail(self, attempt: int, fault: str) -> None:
        with self._changed:
            if attempt == self._attempt:
                self._fault = fault
                self._changed.notify_all()

    def put(self, label: Label, data: bytes) -> None:
        with self._changed:
            if label[0] >= self._attempt:
                self._waiting[label] = data
                self._changed.notify_all()

    def take(self, label: Label) -> bytes:
        with self._changed:
            while label not in self._waiting:
                if self._fault or label[0] < self._attempt:
                    raise Broken(self._fault or "the driver has called the work off.")
                self._changed.wait()
            return self._waiting.pop(label)


class Host:
    """Its methods run on the worker's event loop, and the work on a thread of its own.

    Dask has one thread for all of a worker's actors, on which two runs could block each other.
    A call with a later `attempt` ends the work of an earlier one.
    """

    def __init__(self) -> None:
        from distributed import get_worker
        from distributed.threadpoolexecutor import ThreadPoolExecutor

        self._worker, self._thread = get_worker(), ThreadPoolExecutor(1)
        self._mail, self._shards = Mail(), dict[int, Shard]()
        self._merged: list[bytes] = []
        self._watch: asyncio.Task[None] | None = None

    async def call(self, attempt: int, number: int, request: bytes) -> bytes:
        """Call a shard's method."""
        self._watch = self._watch or asyncio.create_task(self._close_when_dropped())
        self._mail.begin(attempt)
        work: Future[bytes] = self._thread.submit(reply, self._call, number, request)
        return await asyncio.wrap_future(work)

    async def join(self, attempt: int, seat: bytes) -> bytes:
        """Start to work, and return the first `Report`. A follower's only one is its last."""
        self._mail.begin(attempt)
        self._reports = reports = asyncio.Queue[bytes]()

        def report(data: bytes) -> None:
            self._worker.loop.add_callback(reports.put_nowait, data)

        self._thread.submit(lambda: report(reply(self._attend, attempt, seat, report)))
        return await reports.get()

    async def answer(self, attempt: int, number: int, data: bytes) -> bytes:
        """Answer the leader's report of this number, and return its next."""
        self._mail.put((attempt, DRIVER, number), data)
        return await self._reports.get()

    async def stop(self, attempt: int) -> None:
        self._mail.begin(attempt)

    async def deliver(self, attempt: int, sender: int, number: int, data: bytes) -> None:
        self._mail.put((attempt, sender, number), data)

    def _call(self, number: int, request: bytes) -> Any:
        method, arguments = pickle.loads(request)
        if method != "build":
            return getattr(self._shards[number], method)(*arguments)
        if number in self._shards:
            self._shards.pop(number).close()
        self._shards[number] = Shard(number, *arguments)
        return None

    def _attend(self, attempt: int, pickled: bytes, report: Callable[[bytes], None]) -> Report:
        seat: Seat = pickle.loads(pickled)

        def post(rank: int, number: int, data: bytes) -> None:
            label = attempt, seat.rank, number
            self._worker.loop.add_callback(self._post, *seat.peers[rank], label, data)

        def take(rank: int, number: int) -> bytes:
            return self._mail.take((attempt, rank, number))

        def tell(kind: str, *values: Any) -> Any:
            report(interim(Report(kind, values, team.n_rounds, team.n_bytes)))
            return pickle.loads(take(DRIVER, next(numbers)))

        team, numbers = Team(seat.rank, len(seat.peers), post, take), itertools.count()
        shards = [self._shards[number] for number in seat.shards]
        try:
            if seat.role is None:
                found: Any = fit_together(team, shards, self._merged)
            else:
                member = seat.role.member(team, shards, seat.role.n_shards, seat.role.c)
                found = lead(member, seat.role.brief, tell) if seat.role.brief else member.follow()
        except Broken as error:
            return Report("broken", (str(error),), team.n_rounds, team.n_bytes)
        return Report("done", (found,), team.n_rounds, team.n_bytes)

    async def _post(self, address: str, key: str, label: Label, data: bytes) -> None:
        """An `Actor` handle would do the same, but would open a client on every worker."""
        from distributed.protocol import to_serialize

        try:
            await self._worker.rpc(address).actor_execute(
                actor=key, function="deliver", args=[*label, to_serialize(data)], kwargs={}
            )
        except Exception:
            fault = f"the worker at {self._worker.address} cannot reach the one at {address}."
            self._mail.fail(label[0], fault)

    async def _close_when_dropped(self) -> None:
        """Dask drops an actor when the driver goes, however that happens, but ends no call."""
        worker = self._worker
        try:
            while self in worker.state.actors.values() and worker.status.name != "closed":
                await asyncio.sleep(WATCH_SECONDS)
        finally:
            self._mail.begin(math.inf)
            self._thread.submit(self._close)
            self._thread.shutdown(wait=False)

    def _close(self) -> None:
        self._merged.clear()
        while self._shards:
            self._shards.popitem()[1].close()
