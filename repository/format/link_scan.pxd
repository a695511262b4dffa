cimport cython
from repository.format.bits cimport Reader
from repository.format.columns cimport live_bytes
from repository.format.memory cimport Arena
from repository.format.outline cimport OutlineReader
from repository.native cimport *

cdef Size SIEVE_SPARSENESS

@cython.final
cdef class LinkScan:
    cdef set _targets
    cdef Arena _arena
    cdef Buffer _sieve
    cdef int _shift
    cdef Size _count(self, OutlineReader outline) except -1
