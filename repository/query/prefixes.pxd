cimport cython
from repository.format.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, NAVIGATION_THIRDS, Block, strength
from repository.format.columns cimport live_bytes
from repository.format.memory cimport Arena
from repository.format.postings cimport COUNTS, MixedList
from repository.native cimport *
from repository.query.cursors cimport END, Cursor, Places

@cython.final
cdef class Expansion:
    cdef MixedList postings
    cdef Arena _arena
    cdef Numbers counts, _most
    cdef Longs examples
    cdef Buffer fields
    cdef readonly Size size
    cdef int _add(self, Block block, Size index, Size posting) except -1 nogil

@cython.final
cdef class PrefixCursor(Cursor):
    cdef Expansion _expansion
    cdef Block _block
    cdef double _average
