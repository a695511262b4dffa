# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
"""Reassembles both directions of a TCP connection, and delivers each chunk after those that it acknowledges."""

from collections import Counter
from collections.abc import Callable

import cython

if not cython.compiled:
    from libc.limits import INT_MAX, LLONG_MAX

    from gateway_indexer.traffic.packets.segment import Endpoint, TcpSegment, address_of
    from gateway_indexer.traffic.tcp.consumer import Chunk, StreamConsumer
    from gateway_indexer.traffic.tcp.stream import TcpStream


MAX_WAITING_BYTES = 16 << 20
MAX_WAITING_CHUNKS = 16_384
MAX_UNSETTLED_BYTES = 128 << 10

_CONNECTION_OVERHEAD = 380
_FOLDED_OVERHEAD = 190
_SHARED_ADDRESSES = 1024

Address = tuple[bytes, int]
ConsumerFactory = Callable[[Address, Address, bool], "StreamConsumer"]
"""Makes the consumer for sides 0 and 1. The flag says that we saw the handshake, and then side 0 is the client."""


class TcpContext:
    """What all connections share."""

    def __init__(self, open_consumer: ConsumerFactory, counters: Counter[str]) -> None:
        self.open_consumer = open_consumer
        self.counters = counters
        self.addresses: dict[bytes, bytes] = {}
        self.chunk = Chunk()  # Carries each segment in turn, so that one that comes in order costs no object.

    def shared(self, address: bytes) -> bytes:
        """A server, a proxy or a browser has many connections, and they can share one object."""
        if len(self.addresses) >= _SHARED_ADDRESSES:
            self.addresses.clear()
        return self.addresses.setdefault(address, address)


@cython.no_gc
@cython.cclass
class TcpConnection:
    if not cython.compiled:
        first: Endpoint
        second: Endpoint
        next_in_bucket: "TcpConnection | None"
        last_seen: int
        charged: int
        _flowing: bool
        """Both streams' starts are settled. Until then an earlier segment may still turn up, and nothing moves."""
        _reopening: bool
        _unwanted: int
        """How many more bytes of `_stepping_side` the consumer would only count."""
        _stepped: int
        """Bytes that took the fast path, and that the consumer has yet to count."""
        _consumer: StreamConsumer | None
        _folded: int
        """The consumer's state, if the connection is folded. It then has no consumer and no streams."""
        _bases: list[int]
        _ends: list[int]

    def __init__(self, context: TcpContext) -> None:
        self._context = context
        self._forward, self._backward = TcpStream(), TcpStream()

    def try_fast_path(self, side: cython.int, segment: TcpSegment) -> cython.bint:
        """Take a segment quickly, if it is just the next piece of a body that nobody wants or an acknowledgment of one.

        Most segments are. The consumer later counts the whole run in one call.
        """
        if not self._unwanted or segment.syn or segment.fin or segment.reset or not _has_valid_ack(segment):
            return False
        if segment.size != segment.length or segment.size > (self._unwanted if side == self._stepping_side else 0):
            return False
        stream: TcpStream = self._stream(side)
        peer: TcpStream = self._stream(1 - side)
        ack: cython.longlong = peer.offset_of(segment.ack)
        if stream.offset_of(segment.seq) != stream.next or not peer.acked <= ack <= peer.next:
            return False
        if ack > peer.acked:
            peer.acknowledge(ack)
        stream.next += segment.size
        stream.sent = max(stream.sent, stream.next)
        self._unwanted -= segment.size
        self._stepped += segment.size
        return True

    def _end_fast_path(self) -> None:
        """Report the bytes that took the fast path. This must precede any other call to the consumer."""
        if self._stepped:
            self._opened().step_over(self._stepping_side, self._stepped)
        self._unwanted = self._stepped = 0

    def is_superseded_by(self, side: cython.int, segment: TcpSegment) -> cython.bint:
        """Whether the segment belongs to a new connection between the same ports."""
        self._unfold()
        stream: TcpStream = self._stream(side)
        if not stream.located or segment.reset:
            return False
        offset: cython.longlong = stream.offset_of(segment.seq + segment.syn)
        if not segment.syn:
            is_foreign: cython.bint = not stream.in_window(offset) or (stream.ended and offset > stream.next)
            return is_foreign and (self.closed or self._reopening)
        if stream.synchronised or self._flowing:
            if offset == stream.start:
                return False
        elif stream.in_window(offset) and offset <= stream.start:
            return False
        if segment.has_ack or not self.has_data() or self.is_finished():
            return True
        # A live server would ignore this SYN. Believing it would let a client pass off a body as a first request.
        self._reopening = True
        return False

    def add(self, side: cython.int, segment: TcpSegment) -> cython.bint:
        """Take a segment, and say whether it belongs here."""
        self._unfold()
        self._end_fast_path()
        stream: TcpStream = self._stream(side)
        offset: cython.longlong = stream.offset_of(segment.seq + segment.syn)
        if not stream.in_window(offset) or (segment.syn and self._flowing and offset != stream.start):
            self._context.counters["out_of_window"] += 1
            return False
        if self.closed:
            return True
        self._idle = False
        if not self._flowing:
            self._synchronise(side, segment)
        chunk: Chunk = self._context.chunk
        peer: TcpStream = self._stream(1 - side)
        chunk.ack = self._note_ack(peer, segment)
        if segment.reset:
            if stream.next <= offset and not stream.next <= stream.reset_at < offset:
                stream.reset_at = offset
        else:
            stream.sent = max(stream.sent, offset + segment.length)
            if segment.fin and not stream.ended and offset + segment.length >= stream.next:
                stream.fin_at = offset + segment.length
            if segment.size:
                chunk.data, chunk.size, chunk.offset, chunk.time = segment.data, segment.size, offset, segment.time
                self._accept(side, chunk)
        if _may_move(stream) or _may_move(peer):
            self._advance()
        waiting: cython.Py_ssize_t = self._forward.footprint + self._backward.footprint
        if waiting > MAX_WAITING_BYTES or (stream.waiting is not None and len(stream.waiting) > MAX_WAITING_CHUNKS):
            self._context.counters["reordering_limit"] += 1
            self._flush()
        elif waiting > MAX_UNSETTLED_BYTES and not self._flowing:
            self.give_up(LLONG_MAX, False)
        elif self._consumer is not None and not (_awaits_something(stream) or _awaits_something(peer)):
            self._stepping_side = side if segment.size else 1 - side
            self._unwanted = min(self._consumer.unwanted(self._stepping_side), INT_MAX)
        return True

    def expire_gaps(self, deadline: cython.longlong) -> None:
        """Give up on bytes that arrived at the other side, and that the capture has lacked since `deadline`."""
        if self._idle or self.closed:
            return
        self.give_up(deadline, False)
        if self.last_seen > deadline:
            return
        self.give_up(LLONG_MAX, False)
        self._idle = True
        if self._forward.synchronised:
            # Only the client's chunks are kept for comparison: it could still resend other bytes in their place.
            self._backward.forget_before(LLONG_MAX)
        if self._consumer is not None:
            self._consumer.idle()
            self._consumer = self._consumer.latest()
            self._fold()

    def _fold(self) -> None:
        """Most open connections are idle, and five numbers say all about one. That takes a third of the memory."""
        forward, backward = self._forward, self._backward
        if self._consumer is not None and forward.is_at_rest() and backward.is_at_rest():
            self._folded = self._consumer.fold(backward.next)
        if self._folded:
            self._bases[0], self._ends[0] = forward.base, forward.next
            self._bases[1], self._ends[1] = backward.base, backward.next
            self._forward = self._backward = cython.cast(TcpStream, None)
            self._consumer = None

    def _unfold(self) -> None:
        if self._folded:
            self._forward = TcpStream.at_rest(self._bases[0], self._ends[0])
            self._backward = TcpStream.at_rest(self._bases[1], self._ends[1])
            self._consumer = self._opened().unfold(self._folded, self._ends[1])
            self._folded, self._idle = 0, False

    def finish(self, reason: str) -> None:
        """Close, with a gap for any missing bytes that either side claims, even without the other's confirmation."""
        self._unfold()
        self._flush()
        if self._consumer is not None:
            self._skip_to(0, self._forward.claimed())
            self._skip_to(1, self._backward.claimed())
        self.close(reason)

    def _flush(self) -> None:
        """Deliver all that waits, with gaps for whatever it waits for."""
        self.give_up(LLONG_MAX, True)
        self._forward.release()
        self._backward.release()

    def close(self, reason: str) -> None:
        """End the connection. It stays in the table for a while, so that late copies do not pass for a new one."""
        consumer = self._consumer
        self.closed, self._consumer = True, None
        self._forward.release()
        self._backward.release()
        if consumer is not None:
            consumer.close(reason)

    def has_data(self) -> cython.bint:
        if self._folded:
            return True
        return self._forward.sent > self._forward.start or self._backward.sent > self._backward.start

    def is_finished(self) -> cython.bint:
        return not self._folded and self._forward.ended and self._backward.ended

    def footprint(self) -> cython.Py_ssize_t:
        if self._folded:
            return _FOLDED_OVERHEAD
        own: cython.Py_ssize_t = _CONNECTION_OVERHEAD + self._forward.footprint + self._backward.footprint
        return own if self._consumer is None else own + self._consumer.footprint()

    def _stream(self, side: cython.int) -> TcpStream:
        return self._backward if side else self._forward

    def _synchronise(self, side: cython.int, segment: TcpSegment) -> None:
        stream: TcpStream = self._stream(side)
        peer: TcpStream = self._stream(1 - side)
        stream.locate_start(segment.seq + segment.syn, segment.syn)
        if _has_valid_ack(segment):
            peer.locate_start(segment.ack, segment.syn)
        self._flowing = stream.synchronised and peer.synchronised

    def _note_ack(self, peer: TcpStream, segment: TcpSegment) -> cython.longlong:
        if _has_valid_ack(segment):
            ack: cython.longlong = peer.offset_of(segment.ack)
            if peer.in_window(ack):
                peer.acknowledge(ack)
                return ack
        return peer.sent  # With no acknowledgment to go by, the capture's order stands in.

    def _accept(self, side: cython.int, chunk: Chunk) -> None:
        stream: TcpStream = self._stream(side)
        peer: TcpStream = self._stream(1 - side)
        if stream.footprint and not stream.agrees_with(chunk):
            self._context.counters["conflicting_data"] += 1
            self.close("conflicting_data")
            return
        if stream.ended or chunk.end() <= stream.next:
            return
        chunk.skip(max(stream.next - chunk.offset, 0))
        is_due: cython.bint = self._flowing and chunk.offset == stream.next and chunk.ack <= peer.next
        if is_due and stream.first_waiting() is None:
            self._deliver(side, chunk)
        else:
            stream.enqueue(chunk)
            self._flowing = self._flowing or (_has_its_start(stream) and _has_its_start(peer))

    def _advance(self) -> None:
        """Deliver whatever has become due, and notice the connection's end."""
        while self._flowing and self._drain(0) | self._drain(1):
            pass
        if self.closed:
            return
        if self.is_finished():
            self.close("connection_closed")
        elif _has_reset(self._forward, self._backward) or _has_reset(self._backward, self._forward):
            self.close("connection_reset")

    def _drain(self, side: cython.int) -> cython.bint:
        stream: TcpStream = self._stream(side)
        before: cython.longlong = stream.next
        chunk = stream.first_waiting()
        while chunk is not None and chunk.offset == stream.next and chunk.ack <= self._stream(1 - side).next:
            self._deliver(side, stream.dequeue())
            chunk = stream.first_waiting()
        if stream.next == stream.fin_at and not self.closed:
            stream.ended = True
            stream.next += 1
            stream.release()
            if self._consumer is not None:
                self._consumer.end(side)
        return stream.next != before

    def give_up(self, deadline: cython.longlong, unconfirmed: cython.bint) -> None:
        """Declare the gaps that hold up chunks from before `deadline`.

        A hole that the other side has not acknowledged is missing there too, and will be resent. It becomes a gap
        only if `unconfirmed` says so.
        """
        self._unfold()
        self._end_fast_path()
        while True:
            side: cython.int = self._earlier_side()
            stream: TcpStream = self._stream(side)
            chunk = stream.first_waiting()
            if chunk is None:
                break
            if chunk.time > deadline or not (unconfirmed or _is_confirmed(chunk, stream, self._stream(1 - side))):
                return
            self._flowing = True
            self._skip_to(side, chunk.offset)
            self._skip_to(1 - side, min(chunk.ack, self._stream(1 - side).confirmed()))
            self._deliver(side, stream.dequeue())
            self._advance()
        if deadline == LLONG_MAX and self._consumer is not None:
            self._skip_to(0, self._forward.confirmed())
            self._skip_to(1, self._backward.confirmed())
            self._advance()

    def _earlier_side(self) -> cython.int:
        """The side whose first waiting chunk was sent without knowledge of the other's."""
        forward, backward = self._forward.first_waiting(), self._backward.first_waiting()
        if forward is None or backward is None:
            return 1 if forward is None else 0
        if forward.ack > backward.offset or backward.ack > forward.offset:
            return 1 if backward.ack <= forward.offset else 0
        # Neither knew of the other. One that was never acknowledged may be noise, and must not hold up the rest.
        return 1 if forward.offset > self._forward.acked else 0

    def _skip_to(self, side: cython.int, offset: cython.longlong) -> None:
        stream: TcpStream = self._stream(side)
        chunk = stream.first_waiting()
        if chunk is not None:
            offset = min(offset, chunk.offset)
        if offset > stream.next and not self.closed:
            self._context.counters["gap"] += 1
            self._opened().gap(side, stream.next, offset - stream.next)
            self._consumer = self._opened().latest()
            stream.next = offset

    def _deliver(self, side: cython.int, chunk: Chunk) -> None:
        stream: TcpStream = self._stream(side)
        data: cython.p_const_uchar = chunk.data
        owner = chunk.owner  # Keeps `data` alive if a layer points the chunk elsewhere.
        start: cython.longlong = chunk.offset
        stream.next = chunk.end()
        consumer: StreamConsumer = self._opened()
        was_used: cython.bint = consumer.deliver(side, chunk)
        if consumer.successor is not None:
            self._consumer = consumer.latest()
        chunk.data, chunk.offset, chunk.size, chunk.owner = data, start, stream.next - start, owner
        if was_used and stream.next > stream.acked:
            stream.remember(chunk)

    def _opened(self) -> StreamConsumer:
        if self._consumer is None:
            context: TcpContext = self._context
            first = context.shared(address_of(cython.address(self.first))), self.first.port
            second = context.shared(address_of(cython.address(self.second))), self.second.port
            self._consumer = context.open_consumer(first, second, bool(self._forward.synchronised))
        return self._consumer


def _may_move(stream: TcpStream) -> cython.bint:
    return stream.waiting is not None or stream.next >= min(stream.fin_at, stream.reset_at)


def _awaits_something(stream: TcpStream) -> cython.bint:
    """Whether it holds chunks, or has seen a FIN or a reset."""
    return stream.waiting is not None or min(stream.fin_at, stream.reset_at) != LLONG_MAX


def _has_valid_ack(segment: TcpSegment) -> cython.bint:
    return segment.has_ack and segment.ack != 0  # Tools that write packets often leave the number out.


def _is_confirmed(chunk: Chunk, stream: TcpStream, peer: TcpStream) -> cython.bint:
    """Whether the peer's packets confirm the chunk's sequence and ACK numbers. The ACK may also cover a FIN."""
    return chunk.offset <= max(stream.next, stream.acked) and chunk.ack <= max(peer.next, peer.sent) + 1


def _has_its_start(stream: TcpStream) -> cython.bint:
    chunk = stream.first_waiting()
    return chunk is not None and chunk.offset == stream.start


def _has_reset(stream: TcpStream, peer: TcpStream) -> cython.bint:
    """A reset counts only at exactly the next sequence number, and after the data that was seen to cross it."""
    return stream.next == stream.reset_at and peer.next >= peer.acked and peer.first_waiting() is None
