"""Keeping a NATS server that returns from a partition from deposing the log's leader.

NATS's Raft has no pre-vote. A server that is cut off stands for election every four to nine seconds, each time in a new
term. On its return that term deposes the leader, and nothing is written until another is elected. A handover of the
leadership also starts a term, but takes under a second. So the majority hands over faster than the other can stand.

The servers' metadata has a leader and terms of its own. It is handed over too, since no stream can be read without it.
"""

import asyncio
import time
from contextlib import suppress

from repository.cluster.shared.stream import REQUEST_SECONDS, Stream
from repository.cluster.transport.bus import Bus
from repository.cluster.transport.leader import STREAM, RaftGroup, log_info
from repository.errors import UnavailableError

POLL_SECONDS = 0.5
TENURE_SECONDS = 2.4
"""With the poll that notices a new leader, a handover comes every three seconds."""
MAX_SILENT_SECONDS = 600.0
"""A server that is silent for longer is taken to be down. The lead in terms lasts about as long again."""
HANDOVER_USER = "handover"
"""Of NATS's system account. The shipped configuration allows it this one request."""
METADATA_HANDOVER = "$JS.API.META.LEADER.STEPDOWN"


class HandoverPolicy:
    """Each front end has one. One that sees the leader change waits anew, so they seldom add to each other."""

    def __init__(self) -> None:
        self._leader, self._leads_since = "", 0.0
        self._silent_since: dict[str, float] = {}

    def is_due(self, group: RaftGroup, now: float) -> bool:
        if not group.has_leader():
            return False
        if group.leader != self._leader:
            self._leader, self._leads_since = group.leader, now
        self._silent_since = {name: self._silent_since.get(name, now) for name in group.silent()}
        may_return = any(now - since < MAX_SILENT_SECONDS for since in self._silent_since.values())
        if not may_return or now - self._leads_since <= TENURE_SECONDS:
            return False
        self._leads_since = now  # Another front end may hand it back before this one looks again.
        return True


async def keep_term_ahead(bus: Bus) -> None:
    policy = HandoverPolicy()
    while True:
        await asyncio.sleep(POLL_SECONDS)
        with suppress(UnavailableError), bus.client() as client:
            group = (await log_info(client, REQUEST_SECONDS)).cluster
            if group and policy.is_due(group, time.monotonic()):
                # The log's first, since that is refused while the metadata has no leader.
                await Stream(bus, STREAM).change_leader()
                bus.spawn(bus.connection.request_as(HANDOVER_USER, METADATA_HANDOVER))
