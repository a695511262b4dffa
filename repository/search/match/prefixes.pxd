cimport cython
from repository.segment.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, NAVIGATION_THIRDS, PostingBlock, strength
from repository.codec.columns cimport live_bytes
from repository.codec.memory cimport Arena
from repository.segment.postings cimport COUNTS, MixedList
from repository.native cimport *
from repository.search.match.checker cimport Checker
from repository.search.match.cursors cimport END, Cursor, Occurrences
from repository.search.match.window cimport Floats, Window

@cython.final
cdef class Expansion:
    cdef MixedList postings
    cdef Arena _arena
    cdef Numbers counts, _most
    cdef Longs examples
    cdef Buffer fields
    cdef readonly Size size
    cdef int _add(self, PostingBlock block, Size index, Size posting) except -1 nogil

@cython.final
cdef class PrefixCursor(Cursor):
    cdef Expansion _expansion
    cdef PostingBlock _block
    cdef double _average
    cdef inline double _strength(self, Size page) noexcept nogil
