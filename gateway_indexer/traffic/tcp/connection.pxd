cimport cython
from libc.limits cimport INT_MAX, LLONG_MAX
from gateway_indexer.traffic.packets.segment cimport Endpoint, TcpSegment, address_of
from gateway_indexer.traffic.tcp.consumer cimport Chunk, StreamConsumer
from gateway_indexer.traffic.tcp.stream cimport TcpStream

cdef Py_ssize_t MAX_WAITING_BYTES, MAX_WAITING_CHUNKS, MAX_UNSETTLED_BYTES
cdef int _CONNECTION_OVERHEAD, _FOLDED_OVERHEAD, _SHARED_ADDRESSES

@cython.final
cdef class TcpContext:
    cdef object open_consumer, counters
    cdef Chunk chunk
    cdef dict addresses

    cdef bytes shared(self, bytes address)

@cython.final
cdef class TcpConnection:
    cdef Endpoint first, second
    cdef TcpConnection next_in_bucket
    cdef long long last_seen, _folded
    cdef long long _ends[2]
    cdef unsigned int _bases[2]
    cdef int charged, _unwanted, _stepped
    cdef char closed, _flowing, _reopening, _idle, _stepping_side
    cdef TcpStream _forward, _backward
    cdef StreamConsumer _consumer
    cdef TcpContext _context

    cdef bint try_fast_path(self, int side, TcpSegment segment) except? -1
    cdef bint is_superseded_by(self, int side, TcpSegment segment) except? -1
    cdef bint add(self, int side, TcpSegment segment) except? -1
    cdef expire_gaps(self, long long deadline)
    cdef finish(self, str reason)
    cdef close(self, str reason)
    cdef bint has_data(self) noexcept
    cdef bint is_finished(self) noexcept
    cdef Py_ssize_t footprint(self) noexcept

    cdef TcpStream _stream(self, int side)
    cdef _fold(self)
    cdef _unfold(self)
    cdef _end_fast_path(self)
    cdef _synchronise(self, int side, TcpSegment segment)
    cdef long long _note_ack(self, TcpStream peer, TcpSegment segment)
    cdef _accept(self, int side, Chunk chunk)
    cdef _advance(self)
    cdef _flush(self)
    cdef bint _drain(self, int side) except? -1
    cdef give_up(self, long long deadline, bint unconfirmed)
    cdef int _earlier_side(self) except? -1
    cdef _skip_to(self, int side, long long offset)
    cdef _deliver(self, int side, Chunk chunk)
    cdef StreamConsumer _opened(self)

cdef bint _may_move(TcpStream stream) noexcept
cdef bint _awaits_something(TcpStream stream) noexcept
cdef bint _has_valid_ack(TcpSegment segment) noexcept
cdef bint _is_confirmed(Chunk chunk, TcpStream stream, TcpStream peer) except? -1
cdef bint _has_its_start(TcpStream stream) except? -1
cdef bint _has_reset(TcpStream stream, TcpStream peer) except? -1
