# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False
# mypy: warn-return-any=False
"""Recognises a connection's protocol by its content, on any port."""

from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.string import memchr, memcmp

from gateway_indexer.exchanges.http1 import Http1
from gateway_indexer.exchanges.opaque import Opaque
from gateway_indexer.exchanges.proxy_protocol import SIGNATURES, parse_proxy_header

if TYPE_CHECKING:
    from gateway_indexer.exchanges.heads import may_start_request, may_start_response
    from gateway_indexer.exchanges.session import Session
    from gateway_indexer.streams.receiver import Chunk, Receiver
else:
    from cython.cimports.gateway_indexer.exchanges.heads import may_start_request, may_start_response
    from cython.cimports.gateway_indexer.exchanges.session import Session
    from cython.cimports.gateway_indexer.streams.receiver import Chunk, Receiver

_ENOUGH_TO_TELL = cython.declare(cython.int, 14)
_PROXY_TEXT = cython.declare(bytes, SIGNATURES[0])
_PROXY_BINARY = cython.declare(bytes, SIGNATURES[1])
_WEIGHT = cython.declare(cython.int, 240)


@cython.final
@cython.no_gc
@cython.cclass
class Detector(Receiver):
    """The first layer. It reads the client's first bytes or, failing those, looks at the start of every chunk."""

    _session: Session
    _roles_known: cython.bint
    _opening: bytes  # What one side has sent so far, while that is too little to tell.
    _opening_side: cython.int
    _at_start: cython.bint
    _unread = cython.declare("bint[2]")
    _saw_gap: cython.bint

    def __init__(self, session: Session) -> None:
        self._session = session
        self._roles_known = not session.history_lost
        self._opening = b""
        self._at_start = True

    @cython.cfunc
    def data(self, side: cython.int, chunk: Chunk) -> cython.bint:
        if self._opening and side == self._opening_side:
            chunk.prepend(self._opening)
        self._opening = b""
        may_be_client: cython.bint = not self._roles_known or side == self._session.client_side
        # Only a header at the very start is the proxy's own; any later one could be its client's.
        if (
            may_be_client
            and self._at_start
            and (_starts_with(chunk, _PROXY_TEXT) or _starts_with(chunk, _PROXY_BINARY))
        ):
            self._read_proxy_header(side, chunk)
        if self._opening or self.successor is not None or not chunk.size:
            return True
        if chunk.size < _ENOUGH_TO_TELL:
            self._wait_for_more(side, chunk)
        elif may_be_client and self._is_request(chunk) and not self._unread[side]:
            self._start_http1(side)
        elif _is_tls_record(chunk):
            self.successor = Opaque(self._session, encrypted=True)
        elif not self._session.history_lost:
            self.successor = Opaque(self._session)
        elif may_start_response(chunk.data, chunk.size) and not (self._roles_known and may_be_client):
            self._start_http1(1 - side)
        else:
            self._session.outlet.other_bytes += chunk.size
            self._step_over(side)
            return False
        return True

    @cython.cfunc
    def _is_request(self, chunk: Chunk) -> cython.bint:
        if not self._session.history_lost:
            blank: cython.Py_ssize_t = 2 if _starts_with(chunk, b"\r\n") else 0
            return may_start_request(chunk.data + blank, chunk.size - blank)
        # In mid-stream, a word in capitals is too little to go by.
        space: cython.p_const_uchar = cython.cast(
            cython.p_const_uchar, memchr(chunk.data, ord(" "), _ENOUGH_TO_TELL - 4)
        )
        if not space or not may_start_request(chunk.data, chunk.size):
            return False
        return space[1] == ord("/") or (space + 1)[:4].lower() == b"http" or _starts_with(chunk, b"CONNECT ")

    @cython.cfunc
    def _read_proxy_header(self, side: cython.int, chunk: Chunk) -> cython.void:
        try:
            header = parse_proxy_header(chunk.data[: chunk.size])
        except ValueError:
            self._session.count("bad_proxy_header")
            self.successor = Opaque(self._session)
            return
        if header is None:
            self._wait_for_more(side, chunk)
            return
        self._session.proxied_client, self._session.proxied_tls = header.client, header.tls
        self._session.logged_in = header.client_certificate
        self._at_start = False
        chunk.skip(header.size)

    @cython.cfunc
    def _wait_for_more(self, side: cython.int, chunk: Chunk) -> cython.void:
        self._opening, self._opening_side = chunk.take(chunk.size), side

    @cython.cfunc
    def gap(self, side: cython.int, offset: cython.longlong, size: cython.longlong) -> cython.void:
        self._opening = b""
        self._session.history_lost = self._saw_gap = True
        self._step_over(side)

    @cython.cfunc
    def _step_over(self, side: cython.int) -> cython.void:
        """Until the other side has replied, what looks like a request may be the body of one that we missed."""
        self._at_start = False
        self._unread[side], self._unread[1 - side] = True, False

    @cython.cfunc
    def _start_http1(self, client_side: cython.int) -> cython.void:
        self._session.set_client_side(client_side)
        self.successor = Http1(self._session, after_gap=self._saw_gap)

    @cython.cfunc
    @cython.exceptval(check=False)
    def weight(self) -> cython.Py_ssize_t:
        return _WEIGHT + len(self._opening)


@cython.cfunc
def _starts_with(chunk: Chunk, prefix: bytes) -> cython.bint:
    return chunk.size >= len(prefix) and memcmp(chunk.data, cython.cast(cython.p_char, prefix), len(prefix)) == 0


@cython.cfunc
def _is_tls_record(chunk: Chunk) -> cython.bint:
    return 20 <= chunk.data[0] <= 23 and chunk.data[1] == 3 and chunk.data[2] <= 4
