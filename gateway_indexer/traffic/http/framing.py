# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
# mypy: warn-return-any=False
"""Cuts one direction of an HTTP/1 connection into heads and bodies, the same way however TCP split the bytes."""

import cython

if not cython.compiled:
    from libc.string import memchr

    from gateway_indexer.traffic.http.body import Body
    from gateway_indexer.traffic.http.heads import (
        Head,
        may_start_request,
        may_start_response,
        parse_request,
        parse_response,
    )
    from gateway_indexer.traffic.tcp.consumer import Chunk

    UNTIL_CLOSE, CHUNKED, AMBIGUOUS = (-1, -2, -3)


MAX_HEAD_BYTES = 256 << 10

_MAX_DIGITS = 15

_HEAD = 0
_LOST = 1
# The states from here on are those of a body.
_SIZED = 2
_UNTIL_CLOSE = 3
_CHUNK_START = 4
_CHUNK_SIZE = 5
_CHUNK_EXTENSION = 6
_CHUNK_DATA = 7
_CHUNK_END = 8
_TRAILER_START = 9
_TRAILER = 10


def declared_length(head: Head) -> cython.longlong:
    """The length of the body that follows, or UNTIL_CLOSE, CHUNKED or AMBIGUOUS."""
    is_request: cython.bint = head.status == 0
    has_length: cython.bint = head.headers.has("content-length")
    if head.headers.has("transfer-encoding"):
        coding = head.headers.get("transfer-encoding")
        if is_request and (has_length or head.is_http10):
            return AMBIGUOUS
        if coding == "chunked" or coding.lower() == "chunked":
            return CHUNKED
        if is_request or coding.lower() != "identity":
            return AMBIGUOUS
    if not has_length:
        return 0 if is_request else UNTIL_CLOSE
    length = head.headers.get("content-length")
    if "," in length:  # A repeated field does no harm if it always says the same.
        values = {value.strip(" \t") for value in length.split(",")}
        length = values.pop() if len(values) == 1 else ""
    return _decimal(length)


def _decimal(digits: str) -> cython.longlong:
    if not 0 < len(digits) <= _MAX_DIGITS:
        return AMBIGUOUS
    number: cython.longlong = 0
    digit: cython.Py_UCS4
    for digit in digits:
        if not "0" <= digit <= "9":
            return AMBIGUOUS
        number = number * 10 + ord(digit) - ord("0")
    return number


@cython.no_gc
@cython.cclass
class Framer:
    """A state machine: before a head, in a body, or lost. Once lost, it reads nothing until `resume`."""

    if not cython.compiled:
        head_ack: int
        """What the first bytes of the latest head acknowledged."""
        _partial: bytearray | None
        body: Body | None
        """Where the current body goes, if anywhere."""
        fault: str | None
        """Why it is lost."""

    def __init__(self, reads_requests: cython.bint) -> None:
        self._reads_requests = reads_requests

    def is_lost(self) -> cython.bint:
        return self._state == _LOST

    def in_body(self) -> cython.bint:
        return self._state >= _SIZED

    def is_between_messages(self) -> cython.bint:
        return self._state == _HEAD and self._partial is None

    def steps_over(self, size: cython.longlong) -> cython.bint:
        """Whether the content of the next `size` bytes makes no difference."""
        if self.body is not None and self.body.wanted:
            return False
        return self._state in (_LOST, _UNTIL_CLOSE) or (
            self._state in (_SIZED, _CHUNK_DATA) and size <= self._remaining
        )

    def unwanted(self) -> cython.longlong:
        """How many bytes can be stepped over without reaching the end of the body, or of a chunk."""
        return self._remaining - 1 if self._state in (_SIZED, _CHUNK_DATA) and self.steps_over(1) else 0

    def resume(self) -> cython.void:
        self._state = _HEAD

    def lose(self, fault: str) -> None:
        self._state, self._partial, self.fault = _LOST, None, fault
        if self.body is not None:
            self.body.lose(fault)

    def read_head(self, chunk: Chunk) -> Head | None:
        """The head, if this chunk completes one."""
        if self._partial is None:
            while chunk.size and chunk.data[0] in b"\r\n":
                chunk.skip(1)
            if not chunk.size:
                return None
            self.head_start, self.head_ack = chunk.offset, chunk.ack
            size: cython.Py_ssize_t = _head_size(chunk.data, 0, min(chunk.size, MAX_HEAD_BYTES))
            if size:  # Nearly every head lies in one chunk, and is parsed where it lies.
                chunk.skip(size)
                return self._parse(chunk.data - size, size)
            self._partial = bytearray()
        partial: bytearray = self._partial
        earlier: cython.Py_ssize_t = len(partial)
        partial += chunk.data[: min(chunk.size, MAX_HEAD_BYTES - earlier)]
        size = _head_size(partial, max(earlier - 2, 0), len(partial))
        chunk.skip(size - earlier if size else len(partial) - earlier)
        if size:
            self._partial = None
            return self._parse(partial, size)
        if not self._may_start_head(partial, len(partial)):
            self.lose("stray_bytes")
        elif len(partial) == MAX_HEAD_BYTES:
            self.lose("head_too_large")
        return None

    def _parse(self, data: cython.p_const_uchar, size: cython.Py_ssize_t) -> Head | None:
        head = parse_request(data, size) if self._reads_requests else parse_response(data, size)
        if head is None:
            self.lose("bad_head" if self._may_start_head(data, size) else "stray_bytes")
        return head

    def _may_start_head(self, data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
        return may_start_request(data, size) if self._reads_requests else may_start_response(data, size)

    def expect_body(self, length: cython.longlong) -> cython.void:
        self._remaining = max(length, 0)
        if length == CHUNKED:
            self._state = _CHUNK_START
        elif length:
            self._state = _SIZED if length > 0 else _UNTIL_CLOSE

    def read_body(self, chunk: Chunk) -> None:
        """Read until the chunk or the body ends."""
        while chunk.size and self.in_body():
            if self._state in (_SIZED, _CHUNK_DATA, _UNTIL_CLOSE):
                size: cython.Py_ssize_t = (
                    chunk.size if self._state == _UNTIL_CLOSE else min(chunk.size, self._remaining)
                )
                if self.body is not None:
                    self.body.add(chunk.data, size)
                self._count_off(size)
                chunk.skip(size)
            else:
                self._read_chunk_framing(chunk.data[0])
                chunk.skip(1)

    def _count_off(self, size: cython.longlong) -> cython.void:
        if self._state != _UNTIL_CLOSE:
            self._remaining -= size
            if not self._remaining:
                self._state = _HEAD if self._state == _SIZED else _CHUNK_END

    def _read_chunk_framing(self, byte: cython.uchar) -> None:
        digit: cython.int = _hex_digit(byte)
        if self._state in (_CHUNK_START, _CHUNK_SIZE) and digit >= 0 and not self._remaining >> 4 * (_MAX_DIGITS - 1):
            self._state, self._remaining = _CHUNK_SIZE, self._remaining * 16 + digit
        elif self._state in (_CHUNK_SIZE, _CHUNK_EXTENSION) and byte == ord("\n"):
            self._state = _CHUNK_DATA if self._remaining else _TRAILER_START
        elif self._state == _CHUNK_EXTENSION or (self._state == _CHUNK_SIZE and byte in b"; \t\r"):
            self._state = _CHUNK_EXTENSION
        elif self._state == _CHUNK_END and byte in b"\r\n":
            self._state = _CHUNK_START if byte == ord("\n") else _CHUNK_END
        elif self._state in (_TRAILER_START, _TRAILER):
            if byte == ord("\n"):
                self._state = _HEAD if self._state == _TRAILER_START else _TRAILER_START
            elif byte != ord("\r"):
                self._state = _TRAILER
        else:
            self.lose("bad_chunk")

    def gap(self, size: cython.longlong) -> cython.longlong:
        """Step over as much of a gap as surely belongs to the current body, and return the rest."""
        if self.body is not None:
            self.body.lose("gap_in_body")
        if self._state not in (_SIZED, _CHUNK_DATA, _UNTIL_CLOSE):
            return size
        inside: cython.longlong = size if self._state == _UNTIL_CLOSE else min(size, self._remaining)
        if self.body is not None:
            self.body.add(cython.NULL, inside)
        self._count_off(inside)
        return size - inside

    def end(self) -> None:
        """The stream has ended in good order, which completes only a body without a declared length."""
        if self._state == _UNTIL_CLOSE:
            self._state = _HEAD
        elif self.in_body():
            self.lose("body_cut_short")

    def footprint(self) -> cython.Py_ssize_t:
        return (0 if self._partial is None else len(self._partial)) + (
            0 if self.body is None else self.body.footprint()
        )


def _head_size(data: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The place after the first empty line that follows `start`; 0 if there is none."""
    while start < end:
        line_feed: cython.p_const_uchar = cython.cast(
            cython.p_const_uchar, memchr(data + start, ord("\n"), end - start)
        )
        if not line_feed:
            break
        start = line_feed + 1 - data
        if start < end and data[start] == ord("\r"):
            start += 1
        if start < end and data[start] == ord("\n"):
            return start + 1
    return 0


def _hex_digit(byte: cython.uchar) -> cython.int:
    if ord("0") <= byte <= ord("9"):
        return byte - ord("0")
    return (byte | 0x20) - ord("a") + 10 if ord("a") <= byte | 0x20 <= ord("f") else -1
