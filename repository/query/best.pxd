cimport cython
from libc.math cimport INFINITY
from repository.format.memory cimport Arena
from repository.native cimport *

cdef struct Entry:
    double key
    double score
    Bytes url
    Size url_size
    Size segment
    Size page

@cython.final
cdef class Best:
    cdef readonly Size total
    cdef double threshold
    cdef Arena _arena
    cdef Entry* _heap
    cdef Size _size, _depth
    cdef void offer(self, Entry entry) noexcept nogil
    cdef void _replace_worst(self, Entry entry) noexcept nogil

cdef bint _is_worse(Entry* a, Entry* b) noexcept nogil
