cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.string cimport memcpy

@cython.final
cdef class Chunk:
    cdef const unsigned char* data
    cdef Py_ssize_t size, room
    cdef long long offset, ack, time
    cdef bytes owner

    cdef long long end(self) noexcept
    cdef void skip(self, Py_ssize_t size) noexcept
    cdef bytes take(self, Py_ssize_t size)
    cdef hold(self, bytes data)
    cdef prepend(self, bytes data)
    cdef Chunk copy(self, long long start, long long end)
    @staticmethod
    cdef Chunk empty(long long offset, Py_ssize_t room)
    cdef Py_ssize_t capacity(self) except -1
    cdef bint extend(self, Chunk other) noexcept

cdef class StreamConsumer:
    cdef StreamConsumer successor

    cdef bint deliver(self, int side, Chunk chunk) except? -1
    cdef StreamConsumer latest(self)
    cdef bint data(self, int side, Chunk chunk) except? -1
    cdef long long unwanted(self, int side) noexcept
    cdef step_over(self, int side, long long size)
    cdef gap(self, int side, long long offset, long long size)
    cdef end(self, int side)
    cdef idle(self)
    cdef long long fold(self, long long end) except -1
    cdef StreamConsumer unfold(self, long long state, long long end)
    cdef close(self, str reason)
    cdef Py_ssize_t footprint(self) noexcept
