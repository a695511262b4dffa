"""Messages and JetStream's API, over whichever NATS server the process is connected to."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

import msgspec
import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.errors import APIError

from repository.cluster.transport.capacity import Capacity, StoreFullError
from repository.cluster.transport.connection import SEEK_SECONDS, Connection, NatsSettings, cause_of
from repository.cluster.transport.tasks import Tasks, retry, running_loop
from repository.errors import Error, UnavailableError

FRAGMENT_BYTES = 256 << 10
"""Whatever is larger travels in fragments, since a server takes no message over 1 MB by default."""
HANDOVER_SECONDS = 0.5
"""For about how long NATS refuses requests while a leader hands over."""

_NO_LEADER = 10008
_OUT_OF_SPACE = (10002, 10023, 10047)
_T = TypeVar("_T")


class Bus(Tasks):
    def __init__(self, settings: NatsSettings, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self._inbox, self._numbers = f"_INBOX.{os.urandom(12).hex()}", count()
        self._replies: dict[str, asyncio.Queue[bytes]] = {}
        self.connection = Connection(settings, self)
        self.capacity = Capacity(self.ask_leader)

    async def start(self) -> None:
        await self.connection.subscribe(f"{self._inbox}.*", self._receive)
        await self.connection.open()

    @contextmanager
    def client(self) -> Iterator[Client]:
        """Every failure of NATS within the block becomes an `Error`."""
        try:
            yield self.connection.client
        except nats.errors.MaxPayloadError:
            raise Error("the cluster's records have outgrown the servers' max_payload: raise it") from None
        except (nats.errors.Error, TimeoutError) as error:
            if isinstance(error, APIError) and error.err_code in _OUT_OF_SPACE:
                raise StoreFullError from None
            raise UnavailableError(f"JetStream is not available: {cause_of(error)}") from error

    @contextmanager
    def jetstream(self, timeout: float = 2.0) -> Iterator[JetStreamContext]:
        with self.client() as client:
            yield client.jetstream(timeout=timeout)

    @contextmanager
    def inbox(self) -> Iterator[tuple[str, asyncio.Queue[bytes]]]:
        """A subject for the replies to one request, and the queue that they come to."""
        subject = f"{self._inbox}.{next(self._numbers)}"
        self._replies[subject] = asyncio.Queue()
        try:
            yield subject, self._replies[subject]
        finally:
            del self._replies[subject]

    async def publish(self, subject: str, data: bytes, inbox: str = "") -> None:
        with self.client() as client:
            await client.publish(subject, data, inbox)

    async def ask_leader(self, subject: str, request: Mapping[str, object], timeout: float) -> dict[str, Any]:
        """Call JetStream's API. The reply may hold an error.

        Every server hears the request. One that knows of no leader of all servers refuses it, maybe before the stream's
        leader has answered, and the library would take that for the answer.
        """
        with self.inbox() as (inbox, replies), self.client() as client:
            await client.publish(subject, msgspec.json.encode(request), inbox)
            async with asyncio.timeout(timeout) as limit:
                while data := await replies.get():
                    reply: dict[str, Any] = msgspec.json.decode(data)
                    if reply.get("error", {}).get("err_code") != _NO_LEADER:
                        return reply
                    limit.reschedule(self._loop.time() + 2 * SEEK_SECONDS)
            raise nats.errors.NoRespondersError

    async def despite_handover(self, attempt: Callable[[], Awaitable[_T]]) -> _T:
        """Try again for a moment, unless the leader is known to be lost.

        While a server is silent, leaders hand over every few seconds. Work of many steps would otherwise never end.
        """
        try:
            return await attempt()
        except UnavailableError:
            if not self.connection.has_leader:
                raise
        return await retry(attempt, HANDOVER_SECONDS)

    async def _receive(self, message: Msg) -> None:
        if replies := self._replies.get(message.subject):
            replies.put_nowait(message.data)

    async def _end_tasks(self) -> None:
        await super()._end_tasks()
        await self.connection.close()


@contextmanager
def connected(settings: NatsSettings) -> Iterator[Bus]:
    with running_loop("nats") as loop:
        bus = Bus(settings, loop)
        try:
            bus.run(bus.start())
            yield bus
        finally:
            bus.interrupt()


def fragments_of(data: bytes) -> list[bytes]:
    return [data[start : start + FRAGMENT_BYTES] for start in range(0, len(data), FRAGMENT_BYTES)]
