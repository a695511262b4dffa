"""Sending a node's requests to its replicas, and its entries to its log."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import IntEnum
from functools import partial
from typing import TypeVar

from repository.cluster.shared.entries import Entry, EntryResult, LogPosition, MessageId
from repository.cluster.shared.layout import ClusterLayout, SharedLayout
from repository.cluster.shared.log import Log
from repository.cluster.shared.replicas import Replicas, node_subject
from repository.cluster.shared.requests import AwaitEntry, CheckReady, EntryStatus, RequestSnapshot
from repository.cluster.transport.bus import Bus
from repository.cluster.transport.capacity import StoreFullError
from repository.cluster.transport.rpc import RpcRequest, call
from repository.cluster.transport.tasks import RETRY_SECONDS
from repository.errors import UnavailableError

HEDGE_SECONDS = 0.5
"""How long to wait for the queue group, which keeps a cut-off replica until the server notices."""
GRACE_SECONDS = 0.25
"""Once one replica has given a reply that will do, how long to wait for a better one."""
RECONNECT_SECONDS = 2.0
PATIENCE_SECONDS = 15.0
"""How long a call waits for JetStream, while this front end is not cut off itself."""
MAX_APPENDS = 8

_T = TypeVar("_T")


class ReplyQuality(IntEnum):
    UNUSABLE = 0
    FALLBACK = 1
    GOOD = 2


class NodeRouter:
    def __init__(self, bus: Bus) -> None:
        self.bus, self.replicas, self.layout = bus, Replicas(bus), SharedLayout(bus)
        self._next_request_for_room = 0.0

    async def any(self, node: int, request: RpcRequest[_T]) -> _T:
        return (await self.answers(node, request, lambda _: ReplyQuality.GOOD))[-1]

    async def answers(self, node: int, request: RpcRequest[_T], rate: Callable[[_T], ReplyQuality]) -> list[_T]:
        """Ask the queue group. Unless that soon gives a good reply, go on as `ask_every`."""
        with suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(HEDGE_SECONDS):
                answer = await call(self.bus, node_subject(node), request, probing=False)
            if rate(answer) == ReplyQuality.GOOD:
                return [answer]
        return await self.ask_every(node, request, rate)

    async def ask_every(self, node: int, request: RpcRequest[_T], rate: Callable[[_T], ReplyQuality]) -> list[_T]:
        """The replicas' replies, up to the first good one. There is at least one."""
        answers, cause = [], "no replica can answer"
        tasks = [self.bus.spawn(self.replicas.call(name, request)) for name in self.layout.latest.replicas_of(node)]
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as limit:
                    for task in asyncio.as_completed(tasks):
                        try:
                            answers.append(await task)
                        except UnavailableError as error:
                            cause = str(error)
                            continue
                        if (quality := rate(answers[-1])) == ReplyQuality.GOOD:
                            break
                        if quality == ReplyQuality.FALLBACK and limit.when() is None:
                            limit.reschedule(asyncio.get_running_loop().time() + GRACE_SECONDS)
        finally:
            for each in tasks:
                if not each.cancel() and not each.cancelled():
                    each.exception()  # Marks a failure as seen.
        if not answers:
            if tasks:
                self.bus.connection.note_missing_peer()
            raise UnavailableError(f"node {node} is down: {cause}")
        return answers

    async def each(self, node: int, request: RpcRequest[_T]) -> dict[str, _T]:
        """The answers of the replicas that are running, by name."""
        return await self.replicas.ask(self.layout.latest.replicas_of(node), request)

    async def append(self, node: int, entry: Entry) -> LogPosition:
        async def attempt() -> LogPosition:
            # A leader that is cut off would keep the entry, and never commit it.
            if not self.bus.connection.has_leader:
                raise UnavailableError("JetStream is not available: the log has no leader")
            return await Log(self.bus, node).append(entry)

        return await self.retry(attempt)

    async def commit(self, node: int, entry: Entry) -> tuple[MessageId, EntryResult]:
        """Return once a replica has the entry on its disk. JetStream acknowledges before it syncs."""
        # A gateway tries again and again, and must not fill the log of a node that is down.
        await self.retry(partial(self.any, node, CheckReady()), RECONNECT_SECONDS)
        for _ in range(MAX_APPENDS):
            message_id = (await self.append(node, entry)).last
            if result := await self.result(node, message_id):
                return message_id, result
        raise UnavailableError(f"node {node} does not find its entries in the log")

    async def result(self, node: int, message_id: MessageId, seconds: float = PATIENCE_SECONDS) -> EntryResult | None:
        """None if the entry was lost, left unfinished, or skipped by installing a snapshot."""

        def rate(answer: EntryStatus) -> ReplyQuality:
            return ReplyQuality.GOOD if isinstance(answer, EntryResult) else ReplyQuality.UNUSABLE

        while True:
            answers = await self.retry(partial(self.ask_every, node, AwaitEntry(message_id), rate), seconds)
            if isinstance(answers[-1], EntryResult):
                return answers[-1]
            if "unknown" in answers:
                return None

    async def update_layout(self, change: Callable[[ClusterLayout], ClusterLayout]) -> ClusterLayout:
        return await self.retry(partial(self.layout.update, change))

    async def retry(self, attempt: Callable[[], Awaitable[_T]], seconds: float = PATIENCE_SECONDS) -> _T:
        """A front end that is itself cut off gives up soon, so that another is tried."""
        began = time.monotonic()
        while True:
            try:
                return await attempt()
            except UnavailableError as error:
                if isinstance(error, StoreFullError):
                    await self._request_room()
                if time.monotonic() - began > (RECONNECT_SECONDS if self.bus.connection.is_cut_off else seconds):
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    async def _request_room(self) -> None:
        if time.monotonic() > self._next_request_for_room:
            self._next_request_for_room = time.monotonic() + RECONNECT_SECONDS
            await self.replicas.tell(self.layout.latest.replicas, RequestSnapshot([]))
