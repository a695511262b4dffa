# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
# mypy: warn-return-any=False
"""One direction of a TCP connection: where it stands, and the segments that it holds.

Sequence numbers become 64-bit offsets here, so nothing above this module wraps around.
"""

import cython

if not cython.compiled:
    from libc.limits import LLONG_MAX
    from libc.string import memcmp

    from gateway_indexer.traffic.tcp.consumer import Chunk


WINDOW = 64 << 20
MAX_UNACKED_CHUNKS = 256

_CHUNK_OVERHEAD = 160
_MOST_ROOM = 16 << 10


@cython.no_gc
@cython.cclass
class TcpStream:
    if not cython.compiled:
        located: bool
        """A packet has given the base for sequence numbers."""
        synchronised: bool
        """`start` comes from the handshake. Otherwise it is the earliest place heard of."""
        ended: bool
        start: int
        next: int
        """All before this has been delivered or given up."""
        sent: int
        acked: int
        waiting: list[Chunk] | None
        """Chunks that came before their turn, in order and without overlaps."""
        _unacked: list[Chunk] | None
        """Delivered chunks whose content was used. They are compared with retransmissions until acknowledged."""

    def __init__(self) -> None:
        self.fin_at = self.reset_at = LLONG_MAX

    def offset_of(self, seq: cython.uint) -> cython.longlong:
        """The offset nearest to `next` that has this sequence number."""
        if not self.located:
            self.located, self.base = True, seq
        distance: cython.int = cython.cast(cython.int, seq - self.base - cython.cast(cython.uint, self.next))
        return self.next + distance

    def in_window(self, offset: cython.longlong) -> cython.bint:
        return self.next - WINDOW < offset < max(self.next, self.acked) + WINDOW

    def locate_start(self, seq: cython.uint, in_handshake: cython.bint) -> cython.void:
        offset: cython.longlong = self.offset_of(seq)
        if not self.synchronised and -WINDOW < offset <= self.start:
            self.start = self.next = offset
            self.synchronised = in_handshake

    def is_at_rest(self) -> cython.bint:
        """Whether it was seen from its handshake, is open, and has had all its bytes delivered and acknowledged."""
        is_open: cython.bint = self.fin_at == self.reset_at == LLONG_MAX
        is_delivered: cython.bint = self.next == self.sent == self.acked and not self.footprint
        return self.synchronised and not self.start and is_open and is_delivered

    @staticmethod
    def at_rest(base: cython.uint, end: cython.longlong) -> "TcpStream":
        stream: TcpStream = TcpStream()
        stream.located = stream.synchronised = True
        stream.base, stream.next, stream.sent, stream.acked = base, end, end, end
        return stream

    def confirmed(self) -> cython.longlong:
        """How far both sides agree that the stream has come. A gap needs both."""
        return min(self.sent, self.acked, self.fin_at)

    def claimed(self) -> cython.longlong:
        return min(max(self.sent, self.acked), self.fin_at)

    def agrees_with(self, chunk: Chunk) -> cython.bint:
        """Whether the chunk says the same as those that we hold, wherever they overlap."""
        return (self.waiting is None or _agrees(self.waiting, chunk)) and (
            self._unacked is None or chunk.offset >= self.next or _agrees(self._unacked, chunk)
        )

    def enqueue(self, chunk: Chunk) -> None:
        """Keep the parts of the chunk that no waiting chunk has."""
        waiting = self.waiting if self.waiting is not None else []
        start: cython.longlong = chunk.offset
        index: cython.Py_ssize_t = _first_past(waiting, start)
        while start < chunk.end():
            following: Chunk | None = waiting[index] if index < len(waiting) else None
            if following is not None and following.offset <= start:
                start = following.end()
            else:
                end: cython.longlong = chunk.end() if following is None else min(chunk.end(), following.offset)
                waiting.insert(index, chunk.copy(start, end))
                self.footprint += end - start + _CHUNK_OVERHEAD
                start = end
            index += 1
        self.waiting = waiting

    def first_waiting(self) -> Chunk | None:
        return None if self.waiting is None else self.waiting[0]

    def dequeue(self) -> Chunk:
        assert self.waiting is not None
        chunk: Chunk = self.waiting.pop(0)
        self.footprint -= chunk.size + _CHUNK_OVERHEAD
        if not self.waiting:
            self.waiting = None
        return chunk

    def remember(self, chunk: Chunk) -> None:
        """Copy it. Neighbours share a chunk, with room for twice as much as the one before."""
        if self._unacked is None:
            self._unacked = []
        room: cython.Py_ssize_t = 0
        if self._unacked:
            last: Chunk = self._unacked[len(self._unacked) - 1]
            if last.extend(chunk):
                return
            if last.end() == chunk.offset and chunk.size < _MOST_ROOM:
                room = min(2 * last.capacity(), _MOST_ROOM)
        last = Chunk.empty(chunk.offset, chunk.size + room)
        last.extend(chunk)
        self._unacked.append(last)
        self.footprint += last.capacity() + _CHUNK_OVERHEAD
        if len(self._unacked) > MAX_UNACKED_CHUNKS:
            self.forget_before(self._unacked[MAX_UNACKED_CHUNKS // 2].offset)

    def acknowledge(self, offset: cython.longlong) -> None:
        if offset > self.acked:
            self.acked = offset
            self.forget_before(offset)

    def forget_before(self, offset: cython.longlong) -> None:
        if self._unacked is None:
            return
        count: cython.Py_ssize_t
        chunk: Chunk
        for count, chunk in enumerate(self._unacked):
            if chunk.end() > offset:
                chunk.skip(max(offset - chunk.offset, 0))
                del self._unacked[:count]
                return
            self.footprint -= chunk.capacity() + _CHUNK_OVERHEAD
        self._unacked = None

    def release(self) -> None:
        self.waiting = self._unacked = None
        self.footprint = 0


def _first_past(chunks: list[Chunk], offset: cython.longlong) -> cython.Py_ssize_t:
    """The index of the first chunk that ends after `offset`."""
    low: cython.Py_ssize_t = 0
    high: cython.Py_ssize_t = len(chunks)
    while low < high:
        middle: cython.Py_ssize_t = (low + high) >> 1
        if chunks[middle].end() > offset:
            high = middle
        else:
            low = middle + 1
    return low


def _agrees(chunks: list[Chunk], new: Chunk) -> cython.bint:
    index: cython.Py_ssize_t
    for index in range(_first_past(chunks, new.offset), len(chunks)):
        old: Chunk = chunks[index]
        start: cython.longlong = max(old.offset, new.offset)
        size: cython.longlong = min(old.end(), new.end()) - start
        if size <= 0:
            break
        if memcmp(old.data + (start - old.offset), new.data + (start - new.offset), size):
            return False
    return True
