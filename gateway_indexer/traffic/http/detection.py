# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
# mypy: warn-return-any=False
"""Recognises a connection's protocol by its content, on any port."""

import cython

from gateway_indexer.traffic.http.http1 import Http1
from gateway_indexer.traffic.http.opaque import Opaque
from gateway_indexer.traffic.http.proxy_protocol import SIGNATURES, parse_proxy_header

if not cython.compiled:
    from libc.string import memchr, memcmp

    from gateway_indexer.traffic.http.heads import may_start_request, may_start_response
    from gateway_indexer.traffic.http.session import HttpSession
    from gateway_indexer.traffic.tcp.consumer import Chunk, StreamConsumer


MAX_GREETING_BYTES = 1024

_SNIFF_BYTES = 14
_PROXY_TEXT, _PROXY_BINARY = SIGNATURES
_HTTP2 = b"PRI * HTTP/2.0"
_TLS_DATA = b"\x17\x03\x03"
_OVERHEAD = 240


class ProtocolDetector(StreamConsumer):
    """The first layer of a connection that we saw begin. The client's first bytes decide."""

    if not cython.compiled:
        _opening: bytes  # What the client has sent, while that is too little to tell.
        _greeting: bytes  # What the server sent first, as one that speaks HTTP/2 may.

    def __init__(self, session: HttpSession) -> None:
        self._session = session
        self._opening = self._greeting = b""
        # Only a PROXY header at the very start is the proxy's own. Any later one could be its client's.
        self._at_start = not session.tls

    def data(self, side: cython.int, chunk: Chunk) -> cython.bint:
        if side == self._session.client_side:
            self._read_opening(chunk)
        elif len(self._greeting) + chunk.size <= MAX_GREETING_BYTES:
            self._greeting += chunk.take(chunk.size)
        else:
            self.successor = Opaque(self._session)
        return True

    def _read_opening(self, chunk: Chunk) -> None:
        if self._opening:
            chunk.prepend(self._opening)
        if self._at_start and _is_proxy_header(chunk) and not self._read_proxy_header(chunk):
            self._opening = chunk.take(chunk.size) if self.successor is None else b""
        elif chunk.size < _SNIFF_BYTES:
            self._opening = chunk.take(chunk.size)
        else:
            self.successor = self._choose(chunk)

    def _choose(self, chunk: Chunk) -> StreamConsumer:
        session: HttpSession = self._session
        if _starts_with(chunk, _HTTP2):
            from gateway_indexer.traffic.http.http2 import Http2  # Here, since hpack slows start-up.

            return Http2(session, greeting=self._greeting)
        blank: cython.Py_ssize_t = 2 if _starts_with(chunk, b"\r\n") else 0
        if may_start_request(chunk.data + blank, chunk.size - blank) and not self._greeting:
            return Http1(session, from_start=not session.joined_late)
        if _is_client_hello(chunk) and session.context.keys is not None and not session.tls:
            from gateway_indexer.traffic.http.https import Https  # Here, since cryptography slows start-up.

            session.tls, session.joined_late = True, False
            return Https(session, ProtocolDetector(session))
        return Opaque(session, encrypted=_is_tls_record(chunk))

    def _read_proxy_header(self, chunk: Chunk) -> cython.bint:
        """Step over the header, if it is all there and well formed."""
        try:
            header = parse_proxy_header(chunk.data[: chunk.size])
        except ValueError:
            self._session.count("bad_proxy_header")
            self.successor = Opaque(self._session)
            return False
        if header is None:
            return False
        self._session.proxied_client, self._session.proxied_tls = header.client, header.tls
        self._session.logged_in = header.client_certificate
        self._at_start = False
        chunk.skip(header.size)
        return True

    def gap(self, side: cython.int, offset: cython.longlong, size: cython.longlong) -> None:
        # Only HTTP/1 can be read without its beginning.
        http1: StreamConsumer = Http1(self._session, from_start=not self._session.joined_late)
        http1.gap(side, offset - len(self._opening), size + len(self._opening))
        self.successor = http1

    def unfold(self, state: cython.longlong, end: cython.longlong) -> StreamConsumer:
        http1: StreamConsumer = Http1(self._session, from_start=True)  # No other layer folds.
        return http1.unfold(state, end)

    def footprint(self) -> cython.Py_ssize_t:
        return _OVERHEAD + len(self._opening) + len(self._greeting)


class MidstreamDetector(StreamConsumer):
    """The first layer of a connection that we joined late. It looks at the start of every chunk."""

    if not cython.compiled:
        _last_unread: int  # The side whose bytes we last stepped over, or -1.

    def __init__(self, session: HttpSession) -> None:
        self._session = session
        self._last_unread = -1

    def data(self, side: cython.int, chunk: Chunk) -> cython.bint:
        is_first: cython.bint = self._last_unread < 0
        if _starts_with(chunk, _HTTP2) or (is_first and _is_opening(chunk)):
            self._hand_over(side, ProtocolDetector(self._session))
        elif side != self._last_unread and _is_request(chunk):  # Before a reply, it might be part of an upload.
            http1: StreamConsumer = Http1(self._session, from_start=False)
            self._hand_over(side, http1)
            http1.gap(1 - side, 0, _SNIFF_BYTES)  # Stands for the reply that we stepped over.
        elif chunk.size >= _SNIFF_BYTES and may_start_response(chunk.data, chunk.size):
            self._hand_over(1 - side, Http1(self._session, from_start=False))
        elif _is_tls_record(chunk) and (is_first or _starts_with(chunk, _TLS_DATA)):
            self.successor = Opaque(self._session, encrypted=True)
        else:
            self._last_unread = side
            self._session.context.other_bytes += chunk.size
        return False

    def _hand_over(self, client_side: cython.int, successor: StreamConsumer) -> None:
        self._session.set_client_side(client_side)
        self.successor = successor

    def gap(self, side: cython.int, offset: cython.longlong, size: cython.longlong) -> None:
        self._last_unread = side

    def footprint(self) -> cython.Py_ssize_t:
        return _OVERHEAD


def _starts_with(chunk: Chunk, prefix: bytes) -> cython.bint:
    return chunk.size >= len(prefix) and memcmp(chunk.data, cython.cast(cython.p_char, prefix), len(prefix)) == 0


def _is_opening(chunk: Chunk) -> cython.bint:
    return _is_request(chunk) or _is_proxy_header(chunk) or _is_client_hello(chunk)


def _is_proxy_header(chunk: Chunk) -> cython.bint:
    return _starts_with(chunk, _PROXY_TEXT) or _starts_with(chunk, _PROXY_BINARY)


def _is_request(chunk: Chunk) -> cython.bint:
    """In mid-stream a word in capitals is too little to go by, unless it is a common method."""
    if not may_start_request(chunk.data, chunk.size):
        return False
    space: cython.p_const_uchar = cython.cast(cython.p_const_uchar, memchr(chunk.data, ord(" "), chunk.size - 1))
    if space and space[1] in b"/*":
        return True
    start: bytes = chunk.data[: min(chunk.size, 8)]
    return any(method.startswith(start[: len(method)]) for method in (b"GET ", b"HEAD ", b"POST ", b"CONNECT "))


def _is_tls_record(chunk: Chunk) -> cython.bint:
    return chunk.size >= 6 and 20 <= chunk.data[0] <= 23 and chunk.data[1] == 3 and chunk.data[2] <= 4


def _is_client_hello(chunk: Chunk) -> cython.bint:
    return _is_tls_record(chunk) and chunk.data[0] == 22 and chunk.data[5] == 1
