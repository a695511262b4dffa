# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
"""Collects the body of a response, or only counts it."""

import cython

if not cython.compiled:
    from cpython.bytes import PyBytes_AS_STRING, PyBytes_FromStringAndSize
    from libc.string import memcpy

    from gateway_indexer.traffic.http.model import Exchange


MAX_BODY_BYTES = 32 << 20

_FIRST_CAPACITY = 8 << 10
_MAX_PREALLOCATION = 256 << 10


@cython.no_gc
@cython.freelist(16)
@cython.cclass
class Body:
    """An exchange whose response is still arriving. `expected` is the declared size, or negative."""

    if not cython.compiled:
        exchange: Exchange
        wanted: bool
        expected: int
        size: int
        _head_footprint: int
        _buffer: bytes
        """Written in place until `finish` hands it out, so a body of known size is copied once."""

    @staticmethod
    def of(
        exchange: Exchange, wanted: cython.bint, expected: cython.longlong, head_footprint: cython.Py_ssize_t
    ) -> "Body":
        body: Body = Body.__new__(Body)
        body.exchange, body.wanted, body.expected = exchange, wanted, expected
        body._head_footprint, body._buffer = head_footprint, b""
        if expected > MAX_BODY_BYTES:
            body.lose("body_too_large")
        return body

    def add(self, data: cython.p_const_uchar, size: cython.Py_ssize_t) -> None:
        """Null `data` stands for a gap."""
        if not data:
            self.lose("gap_in_body")
        elif self.size + size > MAX_BODY_BYTES:
            self.lose("body_too_large")
        if self.wanted:
            if self.size + size > len(self._buffer):
                self._grow(self.size + size)
            memcpy(PyBytes_AS_STRING(self._buffer) + self.size, data, size)
        self.size += size

    def _grow(self, needed: cython.Py_ssize_t) -> None:
        capacity: cython.longlong = max(2 * needed, _FIRST_CAPACITY)
        if self.expected >= needed:
            capacity = min(self.expected, max(4 * needed, _MAX_PREALLOCATION))
        larger: bytes = PyBytes_FromStringAndSize(cython.NULL, min(capacity, MAX_BODY_BYTES))
        memcpy(PyBytes_AS_STRING(larger), PyBytes_AS_STRING(self._buffer), self.size)
        self._buffer = larger

    def lose(self, reason: str) -> None:
        """The body cannot be whole. The first reason stands."""
        if self.wanted:
            self.wanted, self._buffer = False, b""
            self.exchange.body_fault = reason

    def finish(self) -> Exchange:
        if self.expected >= 0 and self.size != self.expected:
            self.lose("body_cut_short")
        self.exchange.body_size = self.size
        if self.wanted:
            self.exchange.body = self._buffer[: self.size]
        self.wanted, self._buffer = False, b""
        return self.exchange

    def footprint(self) -> cython.Py_ssize_t:
        return self._head_footprint + len(self._buffer)
