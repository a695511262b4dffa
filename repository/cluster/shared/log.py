"""The replicated stream, with a subject for each node.

A replica asks the stream's leader for the message after its last, and keeps its place in its own commits. So JetStream
holds no consumer whose place could differ from the replica's disk.
"""

import os
import struct
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import msgspec

from repository.cluster.shared.entries import CatalogUpdate, DeliveryEntry, Entry, LogPosition, MessageId
from repository.cluster.shared.key_value import FORMAT_VERSION, check_format
from repository.cluster.shared.stream import REQUEST_SECONDS, Stream
from repository.cluster.transport.bus import Bus, fragments_of
from repository.cluster.transport.leader import STREAM, log_info
from repository.errors import UnavailableError

SUBJECTS = "gateway-indexer.log.*"
MAX_MESSAGES_AT_ONCE = 16
MAX_ENTRY_SPAN = 1024
"""An entry is void unless it ends within this many messages, since its writer may have died."""
CHECK_SECONDS = 2.0
ELECTION_SECONDS = 10.0

_HEAD = struct.Struct("<B16sHH")
"""The format version, the entry's name, the fragment's index, and the number of fragments."""
_ENTRIES: msgspec.msgpack.Decoder[Entry] = msgspec.msgpack.Decoder(Entry)


class LostPositionError(Exception):
    """What a reader last read is gone from the log: it was trimmed, or JetStream lost it."""


class Fragment(NamedTuple):
    message_id: MessageId
    number: int
    total: int
    data: bytes


async def stream_end(bus: Bus, timeout: float = REQUEST_SECONDS) -> tuple[int, int]:
    """The last sequence number, and the number of nodes that have a log."""
    with bus.client() as client:
        info = await log_info(client, timeout)
    if not info.state or not info.is_from_leader:
        raise UnavailableError("JetStream is not available: the log has no leader")
    return info.state.last_seq, info.state.num_subjects


async def pad_log(bus: Bus) -> None:
    await Stream(bus, STREAM).pad(SUBJECTS.replace("*", "padding"))


class Log:
    def __init__(self, bus: Bus, node: int) -> None:
        self._bus, self._stream, self._subject = bus, Stream(bus, STREAM), SUBJECTS.replace("*", str(node))

    async def append(self, entry: Entry) -> LogPosition:
        """After a failure the entry may be there or not. Other writers' fragments may come between its own.

        JetStream forgets message ids after a while, so none is used. Nodes skip repeats by the batches' own numbers.
        """
        name, fragments, message_ids = os.urandom(16), fragments_of(msgspec.msgpack.encode(entry)), []
        if isinstance(entry, DeliveryEntry):
            await self._bus.capacity.reserve(sum(map(len, fragments)))
        for number, fragment in enumerate(fragments):
            head = _HEAD.pack(FORMAT_VERSION, name, number, len(fragments))
            publish = partial(self._stream.publish, self._subject, head + fragment)
            # Readers skip a repeated fragment. A repeat of the first or last would leave the position in doubt.
            may_repeat = 0 < number < len(fragments) - 1
            message_ids.append(
                MessageId(await (self._bus.despite_handover(publish) if may_repeat else publish()), name)
            )
        return LogPosition(message_ids[0], message_ids[-1])

    async def end(self) -> int:
        return (await stream_end(self._bus))[0]

    async def wait_for_leader(self) -> None:
        await self._bus.connection.wait_for_leader(ELECTION_SECONDS)

    async def first_from(self, sequence: int) -> Fragment | None:
        if not (message := await self._stream.first_from(self._subject, sequence)):
            return None
        sequence, data = message
        check_format(data[0])
        _, name, number, total = _HEAD.unpack_from(data)
        return Fragment(MessageId(sequence, name), number, total, data[_HEAD.size :])

    async def holds(self, *message_ids: MessageId) -> bool:
        for message_id in set(message_ids):
            fragment = await self.first_from(message_id.sequence)
            if not fragment or fragment.message_id != message_id:
                return False
        return True

    async def trim(self, before: int) -> None:
        await self._stream.trim(self._subject, before)


@dataclass(slots=True)
class _Unfinished:
    first: MessageId
    begun_at: int
    fragments: list[bytes]


class LogReader:
    """Gives the entry at the position again, then those after it."""

    def __init__(self, log: Log, position: LogPosition | None) -> None:
        self._log = log
        self._next, self._from = (position.first.sequence, position.last.sequence) if position else (1, 0)
        self._anchors: tuple[MessageId, ...] = position or ()
        self._next_check = 0.0
        self._messages = 0
        self._unfinished: dict[bytes, _Unfinished] = {}

    async def read(self) -> tuple[list[tuple[LogPosition, Entry]], bool]:
        """Some entries, and whether the log ends with them. After a failure it can be called again."""
        fragments: list[Fragment] = []
        is_due, self._next_check, checked_until = time.monotonic() > self._next_check, 0.0, self._next_check
        while len(fragments) < MAX_MESSAGES_AT_ONCE and (
            fragment := await self._log.first_from(fragments[-1].message_id.sequence + 1 if fragments else self._next)
        ):
            fragments.append(fragment)
        if fragments or is_due:
            # Gaps in the numbers are normal, so detect a trim by checking that the last message read still exists.
            if not await self._log.holds(*(self._anchors or [fragment.message_id for fragment in fragments[:1]])):
                raise LostPositionError
            checked_until = time.monotonic() + CHECK_SECONDS
        self._next_check = checked_until
        entries = [
            found
            for fragment in fragments
            if (found := self._add(fragment)) and fragment.message_id.sequence >= self._from
        ]
        return entries, len(fragments) < MAX_MESSAGES_AT_ONCE

    def _add(self, fragment: Fragment) -> tuple[LogPosition, Entry] | None:
        message_id, unfinished = fragment.message_id, self._unfinished
        self._next, self._messages = message_id.sequence + 1, self._messages + 1
        self._anchors = (message_id, *(anchor for anchor in self._anchors if anchor.sequence > message_id.sequence))
        for name in [name for name, each in unfinished.items() if self._messages - each.begun_at > MAX_ENTRY_SPAN]:
            del unfinished[name]
        if fragment.number == 0:
            unfinished[message_id.entry] = _Unfinished(message_id, self._messages, [])
        begun = unfinished.get(message_id.entry)
        if not begun or fragment.number != len(begun.fragments):
            return None
        begun.fragments.append(fragment.data)
        if len(begun.fragments) < fragment.total:
            return None
        entry = _ENTRIES.decode(b"".join(begun.fragments))
        if isinstance(entry, CatalogUpdate):
            # Drop unfinished entries, so that the log can be trimmed up to an erasure. Their writers send them again.
            self._unfinished = unfinished = {message_id.entry: begun}
        first = next(iter(unfinished.values())).first
        del unfinished[message_id.entry]
        return LogPosition(first, message_id), entry
