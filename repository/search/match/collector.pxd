cimport cython
from libc.math cimport INFINITY
from repository.codec.memory cimport Arena
from repository.segment.table cimport Blobs
from repository.native cimport *

cdef struct Entry:
    double key
    double score
    void* urls
    Size segment
    Size page
    Bytes url
    Size url_size
    Size rank

@cython.final
cdef class TopCollector:
    cdef readonly Size total
    cdef double threshold
    cdef Arena _arena
    cdef Entry* _heap
    cdef Entry* entries
    cdef Numbers pages
    cdef Size _size, _depth, _listed
    cdef void count(self, Size page) noexcept nogil
    cdef Size sort(self) except -1 nogil
    cdef int resort(self, Size count) except -1 nogil
    cdef int offer(self, Entry entry) except -1 nogil
    cdef int _replace_worst(self, Entry entry) except -1 nogil

cdef bint _is_worse(Entry* a, Entry* b) except -1 nogil
cdef int _find_url(Entry* entry) except -1 nogil
