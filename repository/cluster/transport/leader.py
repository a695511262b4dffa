"""Asking the log's leader where the log ends, which also tells whether a connection leads to most NATS servers."""

import msgspec
from nats.aio.client import Client

STREAM = "gateway-indexer-log"
LEADER_LEASE_SECONDS = 3.0
"""Shorter than the four seconds of silence after which a NATS server calls an election."""

NO_STREAM = 10059


class StreamState(msgspec.Struct):
    last_seq: int = 0
    num_subjects: int = 0


class Peer(msgspec.Struct):
    name: str = ""
    active: int = 0
    """Nanoseconds since the leader heard from it, or 0 if it never has."""
    current: bool = False


class RaftGroup(msgspec.Struct):
    leader: str = ""
    replicas: list[Peer] = []

    def silent(self) -> list[str]:
        return [peer.name for peer in self.replicas if not 0 < peer.active < LEADER_LEASE_SECONDS * 1e9]

    def is_in_step(self) -> bool:
        return bool(self.leader) and not self.silent() and all(peer.current for peer in self.replicas)

    def has_leader(self) -> bool:
        """A leader that is cut off goes on answering for a while after the others have elected another."""
        return bool(self.leader) and 2 * len(self.silent()) < len(self.replicas) + 1


class _Fault(msgspec.Struct):
    err_code: int = 0


class LogInfo(msgspec.Struct):
    state: StreamState | None = None
    cluster: RaftGroup | None = None
    error: _Fault | None = None

    @property
    def is_from_leader(self) -> bool:
        """Before the cluster is made, it is the servers' own leader that says so."""
        if self.error:
            return self.error.err_code == NO_STREAM
        return not self.cluster or self.cluster.has_leader()


async def log_info(client: Client, timeout: float) -> LogInfo:
    # Every query calls this, and the library's own parsing of the reply costs more than the request.
    reply = await client.request(f"$JS.API.STREAM.INFO.{STREAM}", timeout=timeout)
    return msgspec.json.decode(reply.data, type=LogInfo)
