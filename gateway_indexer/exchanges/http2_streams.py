"""The streams of an HTTP/2 connection: header blocks in, exchanges out."""

from dataclasses import dataclass, field
from typing import cast

import hpack

from gateway_indexer.exchanges.body import Body
from gateway_indexer.exchanges.heads import Head, head_from_fields
from gateway_indexer.exchanges.session import Session

MAX_STREAMS = 1024
MAX_HEADER_BLOCK_BYTES = 256 << 10
MAX_HEADER_TABLE_BYTES = 256 << 10

_HEADERS, _PUSH_PROMISE, _CONTINUATION = 1, 5, 9
HEADER_FRAMES = frozenset({_HEADERS, _PUSH_PROMISE, _CONTINUATION})
_END_STREAM, _END_HEADERS, _PADDED, _PRIORITY = 0x01, 0x04, 0x08, 0x20
_WEIGHT = 2048
_TABLE_ENTRY_WEIGHT = 100


class ProtocolError(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(slots=True)
class _Block:
    """A header block, which may span frames."""

    stream_id: int
    ends_stream: bool
    promised_id: int | None
    data: bytearray


@dataclass(slots=True)
class _Side:
    decoder: hpack.Decoder = field(default_factory=lambda: hpack.Decoder(MAX_HEADER_BLOCK_BYTES))
    block: _Block | None = None
    newest_stream: int = 0

    def weight(self) -> int:
        table = self.decoder.header_table
        return (
            table.maxsize
            + len(table.dynamic_entries) * _TABLE_ENTRY_WEIGHT
            + (len(self.block.data) if self.block else 0)
        )


class Streams:
    def __init__(self, session: Session, upgraded: Head | None) -> None:
        self._session = session
        self._client, self._server = _Side(), _Side()
        self._client.decoder.max_allowed_table_size = MAX_HEADER_TABLE_BYTES
        self._server.decoder.max_allowed_table_size = MAX_HEADER_TABLE_BYTES
        self._requests: dict[int, Head] = {}
        self.bodies: dict[int, Body] = {}
        self._weight = _WEIGHT
        if upgraded:
            self._open(self._client, 1, upgraded)

    def header_frame(self, from_client: bool, kind: int, flags: int, stream_id: int, payload: bytes, time: int) -> None:
        side = self._client if from_client else self._server
        if kind != _CONTINUATION and side.block is None:
            side.block = _first_frame(kind, flags, stream_id, payload)
        elif kind == _CONTINUATION and side.block and side.block.stream_id == stream_id:
            side.block.data += payload
        else:
            raise ProtocolError("bad_frame")
        if len(side.block.data) > MAX_HEADER_BLOCK_BYTES:
            raise ProtocolError("head_too_large")
        if not flags & _END_HEADERS:
            return
        block, side.block = side.block, None
        head = _decode(side.decoder, block)
        if from_client:
            self._open(side, stream_id, head)
        elif block.promised_id is not None:
            self._promise(stream_id, block.promised_id, head)
        else:
            self._answer(block, head, time)

    def _open(self, side: _Side, stream_id: int, head: Head | None) -> None:
        if stream_id <= side.newest_stream or stream_id % 2 != (side is self._client):
            return  # Trailers, or a stream that the other side will refuse.
        side.newest_stream = stream_id
        if head is None or not head.method:
            self._session.count("bad_head")
        elif len(self._requests) >= MAX_STREAMS:
            self._session.count("stream_limit")
        else:
            self._session.note_request(head.headers)
            self._requests[stream_id] = head
            self._weight += head.weight

    def _promise(self, parent_id: int, stream_id: int, head: Head | None) -> None:
        parent = self._requests.get(parent_id)
        if parent and head:
            # The server chose what to push knowing who asked, whatever it puts into the promised request.
            for name, value in parent.headers.items():
                if name == "cookie" and head.headers.get(name, value) != value:
                    head.headers[name] += f"; {value}"
                head.headers.setdefault(name, value)
            self._open(self._server, stream_id, head)

    def _answer(self, block: _Block, head: Head | None, time: int) -> None:
        request = self._requests.get(block.stream_id)
        if request is None:
            return
        if block.stream_id not in self.bodies:
            if head is None or not head.status:
                self._session.count("bad_head")
                self.end(block.stream_id, "bad_head")
            elif head.status >= 200:
                body = self.bodies[block.stream_id] = self._session.start_exchange(request, head, time)
                self._weight += body.weight()
        if block.ends_stream:
            self.end(block.stream_id, None)

    def end(self, stream_id: int, fault: str | None) -> None:
        if request := self._requests.pop(stream_id, None):
            self._weight -= request.weight
        if body := self.bodies.pop(stream_id, None):
            self._weight -= body.weight()
            if fault:
                body.lose(fault)
            self._session.outlet.exchanges.append(body.finish())

    def end_all(self, fault: str) -> None:
        for stream_id in list(self._requests):
            self.end(stream_id, fault)

    def weight(self) -> int:
        """Leaves out what bodies have gained while their data came, which the caller adds."""
        return self._weight + self._client.weight() + self._server.weight()


def _first_frame(kind: int, flags: int, stream_id: int, payload: bytes) -> _Block:
    start, end = (1, len(payload) - int.from_bytes(payload[:1])) if flags & _PADDED else (0, len(payload))
    promised_id = None
    if kind == _PUSH_PROMISE:
        promised_id = int.from_bytes(payload[start : start + 4]) & 0x7FFFFFFF
        start += 4
    elif flags & _PRIORITY:
        start += 5
    if start > end:
        raise ProtocolError("bad_frame")
    return _Block(stream_id, kind == _HEADERS and bool(flags & _END_STREAM), promised_id, bytearray(payload[start:end]))


def _decode(decoder: hpack.Decoder, block: _Block) -> Head | None:
    try:
        return head_from_fields(cast(list[tuple[bytes, bytes]], decoder.decode(bytes(block.data), raw=True)))
    except hpack.OversizedHeaderListError:
        raise ProtocolError("head_too_large") from None
    except hpack.HPACKError:
        raise ProtocolError("bad_header_block") from None
