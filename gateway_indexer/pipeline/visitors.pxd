cimport cython

from repository.codec.interner cimport mix
from repository.native cimport memcpy

cdef Py_ssize_t _SLOTS, _IPV6_NETWORK_BYTES
cdef long long _DAY


@cython.final
cdef class _Marks:
    cdef unsigned long long[::1] _slots
    cdef Py_ssize_t count

    cdef bint has(self, unsigned long long mark) except -1
    cdef add(self, unsigned long long mark)
    cdef Py_ssize_t _place(self, unsigned long long mark) except -1


@cython.final
cdef class Visitors:
    cdef unsigned long long _salt
    cdef _Marks _newer, _older

    cpdef bint is_first(self, bytes client, unsigned long long key, long long time) except -1
