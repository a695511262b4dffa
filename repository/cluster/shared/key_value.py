"""Records in the key-value store: a format version, then MessagePack in a zstd frame with a checksum."""

from functools import partial
from typing import Generic, TypeVar

import msgspec
import zstandard

from repository.cluster.shared.stream import Stream, padding
from repository.cluster.transport.bus import Bus
from repository.cluster.transport.tasks import retry
from repository.errors import Error, UnavailableError

BUCKET = "gateway-indexer"
RECORDS_STREAM = f"KV_{BUCKET}"
FORMAT_VERSION = 1
MAX_COLLISIONS = 256

_T = TypeVar("_T")


class MissingError(Error):
    pass


class KeyValueRecord(Generic[_T]):
    def __init__(self, bus: Bus, key: str, kind: type[_T]) -> None:
        self._bus, self._subject, self._kind = bus, f"$KV.{BUCKET}.{key}", kind

    async def read(self) -> tuple[_T, int]:
        """The value and its revision."""
        if not (message := await Stream(self._bus, RECORDS_STREAM).last(self._subject)):
            raise MissingError("these NATS servers hold no cluster: make one with `cluster init`")
        revision, data = message
        check_format(data[0])
        return msgspec.msgpack.decode(zstandard.decompress(data[1:]), type=self._kind), revision

    async def replace(self, value: _T, revision: int) -> bool:
        """False if somebody else has written since that revision, which is 0 for a new record."""
        frame = zstandard.ZstdCompressor(write_checksum=True).compress(msgspec.msgpack.encode(value))
        return await _put(self._bus, self._subject, bytes([FORMAT_VERSION]) + frame, revision)


async def pad_bucket(bus: Bus) -> None:
    """As `Stream.pad`. A bucket allows no deletion, but each value replaces the last."""
    for value in (*padding(), b"\0"):
        await retry(partial(_put, bus, f"$KV.{BUCKET}.padding", value))


async def put_if_missing(bus: Bus, subject: str, value: bytes) -> None:
    await _put(bus, subject, value, 0)


async def _put(bus: Bus, subject: str, value: bytes, revision: int | None = None) -> bool:
    """False if a revision is given, and is not the subject's.

    nats-server 2.9.10 checks a subject's revision before it replicates, so writers that overlap all win. It checks the
    stream's end in Raft's order, so every write names the end that it expects. Writes without a revision do so too:
    after a refusal, a server that restarts applies its last messages again, and must refuse those. The revision is
    named as well, since the server that gave it here may be a deposed leader.
    """
    stream = Stream(bus, RECORDS_STREAM)
    for _ in range(MAX_COLLISIONS):
        end = await stream.end()
        if revision is not None and revision != (await stream.last(subject) or (0,))[0]:
            return False
        if await stream.publish_after(end, subject, value, revision):
            return True
    raise UnavailableError("too many processes are changing the cluster's records")


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise Error(f"the cluster holds data of format {version}, which needs a newer gateway-indexer")
