# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
"""The streams of an HTTP/2 connection: header blocks in, exchanges out."""

import cython

from gateway_indexer.traffic.http.header_blocks import ProtocolError

if not cython.compiled:
    from gateway_indexer.traffic.http.body import Body
    from gateway_indexer.traffic.http.header_blocks import HpackDecoder
    from gateway_indexer.traffic.http.heads import Head, head_from_fields
    from gateway_indexer.traffic.http.session import HttpSession


MAX_STREAMS = 1024
MAX_HEADER_BLOCK_BYTES = 256 << 10

_HEADERS, _PUSH_PROMISE, _CONTINUATION = 1, 5, 9
HEADER_FRAMES = frozenset({_HEADERS, _PUSH_PROMISE, _CONTINUATION})
_END_STREAM, _END_HEADERS, _PADDED, _PRIORITY = 0x01, 0x04, 0x08, 0x20
_OVERHEAD = 2048


class _HeaderBlock:
    """A header block, which may span frames."""

    if not cython.compiled:
        stream_id: int
        ends_stream: bool
        promised_id: int
        """Negative unless it is a promise."""
        data: bytearray


class _HeaderState:
    def __init__(self) -> None:
        self.decoder = HpackDecoder()
        self.block: _HeaderBlock | None = None
        self.newest_stream = 0

    def footprint(self) -> cython.Py_ssize_t:
        return self.decoder.footprint() + (0 if self.block is None else len(self.block.data))


class Http2Streams:
    def __init__(self, session: HttpSession, upgraded: Head | None) -> None:
        self._session = session
        self._client, self._server = _HeaderState(), _HeaderState()
        self._requests: dict[int, Head] = {}
        self.bodies: dict[int, Body] = {}
        self._footprint = _OVERHEAD
        if upgraded:
            self._open(self._client, 1, upgraded)

    def header_frame(
        self,
        from_client: cython.bint,
        kind: cython.int,
        flags: cython.int,
        stream_id: cython.longlong,
        payload: bytearray,
        time: cython.longlong,
    ) -> None:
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
        head = head_from_fields(side.decoder.decode(bytes(block.data)))
        if from_client:
            self._open(side, stream_id, head)
        elif block.promised_id >= 0:
            self._promise(stream_id, block.promised_id, head)
        else:
            self._response(block, head, time)

    def _open(self, side: _HeaderState, stream_id: cython.longlong, head: Head | None) -> None:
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
            self._footprint += head.footprint

    def _promise(self, parent_id: cython.longlong, stream_id: cython.longlong, head: Head | None) -> None:
        parent: Head | None = self._requests.get(parent_id)
        if parent and head:
            # The server chose what to push knowing who asked, whatever it puts into the promised request.
            promised, capacity = head.headers.as_dict(), head.headers.capacity
            for name, value in parent.headers.as_dict().items():
                if name not in promised or (name == "cookie" and promised[name] != value):
                    head.headers.add_text(name, value)
            head.footprint += head.headers.capacity - capacity
            self._open(self._server, stream_id, head)

    def _response(self, block: _HeaderBlock, head: Head | None, time: cython.longlong) -> None:
        request: Head | None = self._requests.get(block.stream_id)
        if request is None:
            return
        if block.stream_id not in self.bodies:
            if head is None or not head.status:
                self._session.count("bad_head")
                self.end(block.stream_id, "bad_head")
            elif head.status >= 200:
                body: Body = self._session.start_exchange(request, head, time)
                self.bodies[block.stream_id] = body
                self._footprint += body.footprint()
        if block.ends_stream:
            self.end(block.stream_id, None)

    def end(self, stream_id: cython.longlong, fault: str | None) -> None:
        request: Head | None = self._requests.pop(stream_id, None)
        body: Body | None = self.bodies.pop(stream_id, None)
        if request is not None:
            self._footprint -= request.footprint
        if body is not None:
            self._footprint -= body.footprint()
            if fault:
                body.lose(fault)
            self._session.context.exchanges.append(body.finish())

    def end_all(self, fault: str) -> None:
        for stream_id in list(self._requests):
            self.end(stream_id, fault)

    def footprint(self) -> cython.Py_ssize_t:
        """Leaves out what bodies have gained while their data came, which the caller adds."""
        return self._footprint + self._client.footprint() + self._server.footprint()


def _first_frame(kind: cython.int, flags: cython.int, stream_id: cython.longlong, payload: bytearray) -> _HeaderBlock:
    start, end = (1, len(payload) - int.from_bytes(payload[:1])) if flags & _PADDED else (0, len(payload))
    block: _HeaderBlock = _HeaderBlock()
    block.promised_id = -1
    if kind == _PUSH_PROMISE:
        block.promised_id = int.from_bytes(payload[start : start + 4]) & 0x7FFFFFFF
        start += 4
    elif flags & _PRIORITY:
        start += 5
    if start > end:
        raise ProtocolError("bad_frame")
    block.stream_id, block.data = stream_id, payload[start:end]
    block.ends_stream = kind == _HEADERS and bool(flags & _END_STREAM)
    return block
