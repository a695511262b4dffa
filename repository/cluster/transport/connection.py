"""Staying connected to a NATS server that reaches the log's leader, or else most other servers."""

import asyncio
import logging
import random
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import nats.errors
from nats.aio.client import Client, ServerVersion
from nats.aio.msg import Msg

from repository.access.credentials import AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE, Credentials
from repository.cluster.transport.echoes import Echoes
from repository.cluster.transport.leader import log_info
from repository.cluster.transport.tasks import RETRY_SECONDS, Tasks, end_tasks
from repository.errors import Error, UnavailableError
from repository.runtime.addresses import Address

PING_SECONDS = 1
OPEN_SECONDS = 5
SURVEY_SECONDS = 1.5
DOUBT_SECONDS = 2.0
"""For how long a process must have found no majority of the servers before it counts as cut off."""
SEEK_SECONDS = 0.2
"""How often to ask each server for the log's leader, while this process knows of none."""
OLDEST_SOUND_SERVER = (2, 10, 27)

Listener = Callable[[Msg], Awaitable[None]]

log = logging.getLogger(__name__)
# The library starts TLS on an open stream, so asyncio gives a spurious warning whenever a server closes one.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received" not in str(record.msg))


class NatsSettings(NamedTuple):
    servers: list[Address]
    credentials: Path


class Connection:
    """Its subscriptions move with it from server to server."""

    def __init__(self, settings: NatsSettings, tasks: Tasks) -> None:
        self._settings, self._spawn = settings, tasks.spawn
        self._client, self._server = Client(), settings.servers[0]
        self.has_leader = True
        """Whether the log's leader has answered since the last check that failed."""
        self._majority_seen_at, self._misses_peer = 0.0, False
        self._doubted, self._leader_seen = asyncio.Event(), asyncio.Event()
        self._subscriptions: list[tuple[str, str, Listener]] = []
        self._cause = ""

    @property
    def client(self) -> Client:
        if not self.is_connected:
            raise UnavailableError(f"cannot reach NATS: {self._cause}")
        return self._client

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected

    @property
    def is_cut_off(self) -> bool:
        """From most NATS servers. If it is not, a lack of a leader means an election, which is worth waiting for."""
        return not self.has_leader and time.monotonic() - self._majority_seen_at > DOUBT_SECONDS

    @property
    def server_warning(self) -> str:
        """About the server that this process is connected to, or empty."""
        return version_warning(self._client.connected_server_version) if self.is_connected else ""

    async def subscribe(self, subject: str, listener: Listener, queue: str = "") -> None:
        self._subscriptions.append((subject, queue, listener))
        with suppress(UnavailableError, nats.errors.Error, TimeoutError):
            client = self.client
            await client.subscribe(subject, queue, listener)
            await client.flush()

    async def open(self) -> None:
        _tls(self._settings.credentials)  # Bad files are reported once, and not for each server.
        await self._connect()
        self._spawn(self._stay_connected())
        self._spawn(self._stay_with_leader())

    async def close(self) -> None:
        await _closing(self._client)

    async def request_as(self, user: str, subject: str) -> None:
        """On a connection of its own, for an account other than the cluster's. It may be lost."""
        with suppress(UnavailableError, nats.errors.Error):
            client = await self._dial(self._server, user)
            try:
                await client.request(subject, timeout=PING_SECONDS)
            finally:
                await _closing(client)

    async def wait_for_leader(self, seconds: float) -> None:
        """After a failure. A request that is sent without a leader would wait out its timeout."""
        self._doubted.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._leader_seen.wait(), seconds)

    def note_missing_peer(self) -> None:
        """It may be on a server that this one has no route to. Servers do not forward for each other."""
        self._misses_peer = True
        self._doubted.set()

    async def _stay_connected(self) -> None:
        # The library's own reconnection first waits for a silent server to end TLS, and gives up on some errors.
        while True:
            while self.is_connected:
                await asyncio.sleep(RETRY_SECONDS)
            self._cause = cause_of(self._client.last_error or nats.errors.ConnectionClosedError())
            log.warning("lost the connection to NATS: %s", self._cause)
            while not self.is_connected:
                try:
                    await self._connect()
                except Error:
                    await asyncio.sleep(5 * RETRY_SECONDS)
            log.info("connected to NATS again")

    async def _stay_with_leader(self) -> None:
        """A server that is cut off from the other servers goes on answering pings."""
        next_survey = 0.0
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._doubted.wait(), PING_SECONDS)
            self._doubted.clear()
            if not await _reaches_leader(self._client):
                self.has_leader, self._majority_seen_at = False, time.monotonic()
                await self._seek_leader()
                self.has_leader = True
            elif self._misses_peer and time.monotonic() > next_survey:
                await self._seek_leader(SURVEY_SECONDS)
                self._misses_peer, next_survey = False, time.monotonic() + 2 * SURVEY_SECONDS
            self._leader_seen.set()
            self._leader_seen = asyncio.Event()

    async def _seek_leader(self, seconds: float | None = None) -> None:
        """Ask through every server until one reaches the leader, and move to that one.

        Meanwhile, move to a server that reaches most others. The replicas then meet there, and vouch for each other.
        With `seconds` it goes on for just that long, found or not, since `has_leader` is not checked meanwhile.
        """
        found, servers = asyncio.Event(), self._settings.servers
        echoes = Echoes(len(servers))

        async def probe(client: Client, server: Address) -> None:
            if await _reaches_leader(client):
                if client is not self._client:
                    await asyncio.sleep(2 * SEEK_SECONDS)  # After an election all reach it, and nobody need move.
                    if found.is_set() or not await self._adopt(client, server):
                        return
                    log.warning("moved to the NATS server %s, which reaches the log's leader", server)
                found.set()

        async def keep_probing(server: Address) -> None:
            spare = Client()
            try:
                while True:
                    is_own = server == self._server and self.is_connected
                    if not is_own and not spare.is_connected:
                        with suppress(Error):
                            spare = await self._dial(server)
                    client = self._client if is_own else spare
                    self._spawn(probe(client, server))
                    await echoes.call(client, server)
                    await asyncio.sleep(SEEK_SECONDS)
                    if echoes.reaches_most(server):
                        self._majority_seen_at = time.monotonic()
                    if echoes.is_better(server, self._server) and await self._adopt(client, server):
                        log.warning("moved to the NATS server %s, which reaches more of the others", server)
            finally:
                await echoes.leave(server)
                if spare is not self._client:
                    await _closing(spare)

        probing = [self._spawn(keep_probing(server)) for server in servers]
        await (found.wait() if seconds is None else asyncio.sleep(seconds))
        found.set()  # So that a late probe moves nothing.
        self._spawn(end_tasks(probing))

    async def _connect(self) -> None:
        """To a server at random. Another is tried without waiting for one that is silent."""

        async def attempt(turn: int, server: Address) -> None:
            await asyncio.sleep(turn * SEEK_SECONDS)
            try:
                if not self.is_connected:
                    client = await self._dial(server)
                    if self.is_connected or not await self._adopt(client, server):
                        await _closing(client)
            except UnavailableError as error:
                self._cause = str(error)

        servers = random.sample(self._settings.servers, len(self._settings.servers))
        for attempted in asyncio.as_completed([self._spawn(attempt(*each)) for each in enumerate(servers)]):
            await attempted
            if self.is_connected:
                return
        raise UnavailableError(f"cannot reach NATS at {self._cause}")

    async def _dial(self, server: Address, user: str | None = None) -> Client:
        client, tls = Client(), _tls(self._settings.credentials)

        async def note(error: Exception) -> None:
            if not client.is_connected and not client.is_closed and isinstance(error, OSError):
                raise error  # Or else the library would go on trying this one server.

        try:
            async with asyncio.timeout(OPEN_SECONDS):
                await client.connect(
                    f"tls://{server}",
                    tls=tls,
                    user=user,
                    password=user and "",
                    inbox_prefix=f"_INBOX.{user}" if user else "_INBOX",
                    error_cb=note,
                    allow_reconnect=False,
                    connect_timeout=OPEN_SECONDS,
                    ping_interval=PING_SECONDS,
                    max_outstanding_pings=2,
                )
        except (nats.errors.Error, OSError) as error:
            raise UnavailableError(f"{server}: {cause_of(error)}") from None
        finally:
            if not client.is_connected:
                self._spawn(_closing(client))
        return client

    async def _adopt(self, client: Client, server: Address) -> bool:
        if not client.is_connected or client is self._client:
            return False
        self._spawn(_closing(self._client))
        self._client, self._server = client, server
        with suppress(nats.errors.Error):
            for subject, queue, listener in self._subscriptions.copy():
                await client.subscribe(subject, queue, listener)
        return True


def version_warning(version: ServerVersion) -> str:
    if (numbers := (version.major, version.minor, version.patch)) >= OLDEST_SOUND_SERVER:
        return ""
    found, wanted = (".".join(map(str, each)) for each in (numbers, OLDEST_SOUND_SERVER))
    return (
        f"nats-server {found} is too old: install {wanted} or later. Debian 13's package also runs on Debian 12. "
        "If takedowns and snapshots time out after a restart, run `cluster repair`."
    )


async def _reaches_leader(client: Client) -> bool:
    with suppress(nats.errors.Error):
        return client.is_connected and (await log_info(client, PING_SECONDS)).is_from_leader
    return False


async def _closing(client: Client) -> None:
    with suppress(nats.errors.Error, OSError):
        await asyncio.wait_for(client.close(), PING_SECONDS)


def _tls(directory: Path) -> ssl.SSLContext:
    Credentials.read(directory)
    try:
        context = ssl.create_default_context(cafile=directory / AUTHORITY_FILE)
        context.load_cert_chain(directory / CERTIFICATE_FILE, directory / KEY_FILE)
    except ssl.SSLError as error:
        raise Error(f"the credentials in {directory} are not valid: {error.reason}") from None
    return context


def cause_of(error: Exception) -> str:
    if isinstance(error, ssl.SSLError):
        return f"{error.reason or error}; check that the credentials were made by `certificates --member`"
    return str(error).removeprefix("nats: ") or "no answer in time"
