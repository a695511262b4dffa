# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
"""The contract between a pair of byte streams and the layer that reads them."""

from __future__ import annotations

import cython

if not cython.compiled:
    from cpython.bytes import PyBytes_FromStringAndSize
    from libc.string import memcpy


@cython.no_gc
@cython.freelist(64)
@cython.cclass
class Chunk:
    """Bytes of a stream, and a cursor over them. Unless it has an `owner`, it is valid only during the call."""

    if not cython.compiled:
        data: cython.p_const_uchar
        size: int
        room: int
        offset: int
        """The place of `data` in its stream."""
        ack: int
        """How far its sender had received the opposite stream."""
        time: int
        owner: bytes | None

    def end(self) -> cython.longlong:
        return self.offset + self.size

    def skip(self, size: cython.Py_ssize_t) -> cython.void:
        size = min(size, self.size)
        self.data += size
        self.offset += size
        self.size -= size

    def take(self, size: cython.Py_ssize_t) -> bytes:
        """Step over up to `size` bytes, and return them."""
        taken: bytes = self.data[: min(size, self.size)]
        self.skip(size)
        return taken

    def hold(self, data: bytes) -> None:
        self.owner = data
        self.data, self.size = data, len(data)

    def prepend(self, data: bytes) -> None:
        """Put back bytes that came just before these."""
        self.hold(data + self.data[: self.size])
        self.offset -= len(data)

    def copy(self, start: cython.longlong, end: cython.longlong) -> Chunk:
        """The part between two places in the stream, in memory of its own."""
        if not self.offset <= start <= end <= self.end():
            raise IndexError("outside the chunk")
        part: Chunk = Chunk.__new__(Chunk)
        part.hold(self.data[start - self.offset : end - self.offset])
        part.offset, part.ack, part.time = start, self.ack, self.time
        return part

    @staticmethod
    def empty(offset: cython.longlong, room: cython.Py_ssize_t) -> Chunk:
        """In memory of its own, for `extend` to fill."""
        chunk: Chunk = Chunk.__new__(Chunk)
        chunk.hold(PyBytes_FromStringAndSize(cython.NULL, room))
        chunk.offset, chunk.size, chunk.room = offset, 0, room
        return chunk

    def capacity(self) -> cython.Py_ssize_t:
        return 0 if self.owner is None else len(self.owner)

    def extend(self, other: Chunk) -> cython.bint:
        """Add the bytes that follow these, if they do and there is room."""
        if other.offset != self.end() or other.size > self.room:
            return False
        memcpy(cython.cast(cython.p_uchar, self.data + self.size), other.data, other.size)
        self.size += other.size
        self.room -= other.size
        return True


class StreamConsumer:
    """A layer that reads both streams of a connection, which are its sides 0 and 1.

    Each stream comes in order, and no chunk comes before the bytes that its sender had acknowledged, or the gap that
    stands for them. So a response follows its request, however the packets were reordered.
    """

    if not cython.compiled:
        successor: StreamConsumer | None
        """Set to hand over the rest of the connection, and of the current chunk, to another layer."""

    def deliver(self, side: cython.int, chunk: Chunk) -> cython.bint:
        """Pass a chunk to `data`, here and in the layers that take over."""
        was_used: cython.bint = self.successor is None and self.data(side, chunk)
        if self.successor is not None and chunk.size:
            was_used |= self.successor.deliver(side, chunk)
        return was_used

    def latest(self) -> StreamConsumer:
        return self if self.successor is None else self.successor.latest()

    def data(self, side: cython.int, chunk: Chunk) -> cython.bint:
        """Read a chunk, and say whether its content was used. If so, a resent copy that differs ends the connection."""
        return False

    def unwanted(self, side: cython.int) -> cython.longlong:
        """How many of the side's next bytes the layer would do nothing with but count."""
        return 0

    def step_over(self, side: cython.int, size: cython.longlong) -> None:
        """Count bytes that were `unwanted`. This comes in place of their chunks, and before any other call."""

    def gap(self, side: cython.int, offset: cython.longlong, size: cython.longlong) -> None:
        """These bytes were sent, but the capture lacks them."""

    def end(self, side: cython.int) -> None:
        """The side has finished its stream in good order."""

    def idle(self) -> None:
        """Both sides have been quiet for a while."""

    def fold(self, end: cython.longlong) -> cython.longlong:
        """All that an idle layer knows, as a positive number, or 0 if it knows more. Side 1's stream is at `end`."""
        return 0

    def unfold(self, state: cython.longlong, end: cython.longlong) -> StreamConsumer:
        """Asked of a connection's first layer, newly made. Gives the layer that `fold` gave this state for."""
        raise NotImplementedError

    def close(self, reason: str) -> None:
        """Nothing more will come."""

    def footprint(self) -> cython.Py_ssize_t:
        """About how many bytes of memory the layer holds."""
        return 0
