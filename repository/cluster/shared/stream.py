"""A JetStream stream, read and trimmed one message at a time.

Nothing here purges. When nats-server 2.9 restarts, it replays a purge of one subject as a purge of the whole stream.
"""

import os
from base64 import b64decode
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from nats.js.errors import APIError

from repository.cluster.transport.bus import FRAGMENT_BYTES, Bus
from repository.cluster.transport.leader import NO_STREAM, RaftGroup
from repository.cluster.transport.tasks import retry
from repository.errors import UnavailableError

REQUEST_SECONDS = 1.5
PADDING_BYTES = 16 << 20
"""A server keeps a stream in files of 8 MB. Its Raft log has files of 4 MB, and is compacted once it holds 8 MB."""

_NO_MESSAGE = 10037
_WRONG_END = 10071
_ALREADY_DELETED = (10043, 10057)


def padding() -> list[bytes]:
    """Random, since the Raft log is compressed."""
    return [os.urandom(FRAGMENT_BYTES)] * (PADDING_BYTES // FRAGMENT_BYTES)


class Stream:
    def __init__(self, bus: Bus, name: str) -> None:
        self._bus, self._name = bus, name

    async def publish(self, subject: str, data: bytes) -> int:
        """Return the message's sequence number. After a failure it may be there or not."""
        with self._bus.jetstream(REQUEST_SECONDS) as jetstream:
            return (await jetstream.publish(subject, data)).seq

    async def publish_after(self, end: int, subject: str, data: bytes, revision: int | None) -> bool:
        """False if the stream no longer ends at `end`, or a revision is given and is not the subject's last message."""
        headers = {"Nats-Expected-Last-Sequence": str(end)}
        if revision is not None:
            headers["Nats-Expected-Last-Subject-Sequence"] = str(revision)
        with self._bus.jetstream(REQUEST_SECONDS) as jetstream:
            try:
                await jetstream.publish(subject, data, headers=headers)
            except APIError as error:
                if error.err_code == _WRONG_END:
                    return False
                raise
        return True

    async def end(self) -> int:
        return int((await self._call("INFO", {}))["state"]["last_seq"])

    async def first_from(self, subject: str, sequence: int) -> tuple[int, bytes] | None:
        """From the stream's leader. A direct get could come from a stale follower."""
        return _message(await self._call("MSG.GET", {"seq": sequence, "next_by_subj": subject}, [_NO_MESSAGE]))

    async def last(self, subject: str) -> tuple[int, bytes] | None:
        """None also if the stream does not exist."""
        return _message(await self._call("MSG.GET", {"last_by_subj": subject}, [_NO_MESSAGE, NO_STREAM]))

    async def messages(self, subject: str) -> AsyncIterator[tuple[int, bytes]]:
        sequence = 0
        while message := await self.first_from(subject, sequence + 1):
            sequence = message[0]
            yield message

    async def subjects(self) -> set[str]:
        return set((await self._call("INFO", {"subjects_filter": ">"}))["state"].get("subjects") or ())

    async def trim(self, subject: str, before: float = float("inf")) -> None:
        """The oldest go first, so that a reader who finds its last message also finds all that follow it."""
        async for sequence, _ in self.messages(subject):
            if sequence >= before:
                break
            await self._delete(sequence)

    async def pad(self, subject: str) -> None:
        """Fill the servers' current files. Each is then removed from disk once all its messages have been deleted.

        Deleting alone leaves a message's bytes in its file, and a copy in the Raft log.
        """
        for noise in padding():
            sequence = await retry(partial(self.publish, subject, noise))
            await retry(partial(self._delete, sequence))
        await retry(partial(self.trim, subject))  # What a publish stored after it had seemed to fail.

    async def change_leader(self) -> None:
        """The leader hands over to a server that it has heard from in the last three seconds."""
        with suppress(UnavailableError):
            await self._call_once("LEADER.STEPDOWN", {}, ())

    async def set_copies(self, copies: int) -> None:
        """The leader's copy is among those that are kept."""
        config = (await self._call("INFO", {}))["config"]
        if config["num_replicas"] != copies:
            await self._call("UPDATE", config | {"num_replicas": copies})

    async def check_copies(self, copies: int | None = None) -> str:
        """That all are current, and that there are so many. Return the leader's name."""
        if not (reported := (await self._call("INFO", {})).get("cluster")):
            return ""  # A lone server.
        group = msgspec.convert(reported, RaftGroup)
        if not group.is_in_step() or copies not in (None, len(group.replicas) + 1):
            raise UnavailableError(f"a server's copy of {self._name} is not current")
        return group.leader

    async def _delete(self, sequence: int) -> None:
        # Otherwise each server would overwrite the message and sync its disk.
        await self._call("MSG.DELETE", {"seq": sequence, "no_erase": True}, _ALREADY_DELETED)

    async def _call(self, method: str, request: Mapping[str, object], harmless: Collection[int] = ()) -> dict[str, Any]:
        return await self._bus.despite_handover(partial(self._call_once, method, request, harmless))

    async def _call_once(self, method: str, request: Mapping[str, object], harmless: Collection[int]) -> dict[str, Any]:
        reply = await self._bus.ask_leader(f"$JS.API.STREAM.{method}.{self._name}", request, REQUEST_SECONDS)
        if (error := reply.get("error")) and error.get("err_code") not in harmless:
            raise UnavailableError(f"JetStream is not available: {error.get('description')}")
        return reply


def _message(reply: dict[str, Any]) -> tuple[int, bytes] | None:
    return (message["seq"], b64decode(message.get("data", ""))) if (message := reply.get("message")) else None
