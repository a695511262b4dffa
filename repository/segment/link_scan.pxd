cimport cython
from repository.codec.columns cimport live_bytes
from repository.codec.memory cimport Arena
from repository.segment.outline cimport OutlineReader, StoredOutlines
from repository.native cimport *

cdef Size SIEVE_SPARSENESS

@cython.final
cdef class LinkScan:
    cdef set _targets
    cdef Arena _arena
    cdef Buffer _sieve
    cdef int _shift
    cdef Size _count(self, OutlineReader outline) except -1
