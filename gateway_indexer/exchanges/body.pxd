cimport cython


@cython.final
cdef class Body:
    cdef readonly object exchange
    cdef readonly bint wanted
    cdef readonly long long size
    cdef long long expected
    cdef Py_ssize_t _head_weight
    cdef bytes _buffer

    cdef void add(self, const unsigned char* data, Py_ssize_t size)
    cdef void _grow(self, Py_ssize_t needed)
    cpdef void lose(self, str reason)
    cpdef object finish(self)
    cpdef Py_ssize_t weight(self) noexcept
