cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena, View
from repository.codec.records cimport Records
from repository.native cimport *

cdef Size CACHED_BLOCKS, SLOT_BYTES

cdef struct Piece:
    void* texts
    Size number, offset, size, target

@cython.final
cdef class BlockCache:
    cdef Arena _arena
    cdef Size* _ids
    cdef Buffer _slots
    cdef cython.pymutex _lock
    cdef bint copy(self, Size block_id, Size offset, Size size, Buffer out) noexcept nogil
    cdef void put(self, Size block_id, Bytes block, Size size) noexcept nogil

cdef BlockCache _cache

@cython.final
cdef class TextReader:
    cdef BitWriter text, _missing
    cdef Size add(self, Records texts, Size start, Size end) except -1 nogil
    cdef int fetch(self) except -1 nogil
    cdef Bytes read(self, Records texts, Size start, Size end) except NULL nogil
    cdef int _decompress(self) except -1 with gil
