cimport cython


@cython.final
cdef class Chunk:
    cdef const unsigned char* data
    cdef Py_ssize_t size
    cdef long long offset, ack, time
    cdef bytes owner

    cdef long long end(self) noexcept
    cdef void skip(self, Py_ssize_t size) noexcept
    cdef bytes take(self, Py_ssize_t size)
    cdef void hold(self, bytes data)
    cdef void prepend(self, bytes data)
    cdef Chunk copy(self, long long start, long long end)


cdef class Receiver:
    cdef Receiver successor

    cdef bint deliver(self, int side, Chunk chunk)
    cdef Receiver latest(self)
    cdef bint data(self, int side, Chunk chunk)
    cdef void gap(self, int side, long long offset, long long size)
    cdef void end(self, int side)
    cdef void idle(self)
    cdef void close(self, str reason)
    cdef Py_ssize_t weight(self) noexcept
