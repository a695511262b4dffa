cimport cython
from libc.limits cimport LLONG_MAX
from libc.string cimport memcmp
from gateway_indexer.traffic.tcp.consumer cimport Chunk

cdef long long WINDOW
cdef int MAX_UNACKED_CHUNKS, _CHUNK_OVERHEAD, _MOST_ROOM

@cython.final
cdef class TcpStream:
    cdef unsigned int base
    cdef int start, footprint
    cdef char located, synchronised, ended
    cdef long long next, sent, acked, fin_at, reset_at
    cdef list[Chunk] waiting, _unacked

    cdef long long offset_of(self, unsigned int seq) noexcept
    cdef bint in_window(self, long long offset) noexcept
    cdef void locate_start(self, unsigned int seq, bint in_handshake) noexcept
    cdef bint is_at_rest(self) noexcept
    @staticmethod
    cdef TcpStream at_rest(unsigned int base, long long end)
    cdef long long confirmed(self) noexcept
    cdef long long claimed(self) noexcept
    cdef bint agrees_with(self, Chunk chunk) except? -1
    cdef enqueue(self, Chunk chunk)
    cdef Chunk first_waiting(self)
    cdef Chunk dequeue(self)
    cdef remember(self, Chunk chunk)
    cdef acknowledge(self, long long offset)
    cdef forget_before(self, long long offset)
    cdef release(self)

cdef Py_ssize_t _first_past(list[Chunk] chunks, long long offset) except? -1
cdef bint _agrees(list[Chunk] chunks, Chunk new) except? -1
