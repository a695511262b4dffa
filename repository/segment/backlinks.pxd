cimport cython
from repository.codec.bits cimport BitReader, BitWriter
from repository.codec.columns cimport Column, live_bytes
from repository.codec.file cimport SectionFile
from repository.codec.memory cimport Arena, View
from repository.codec.sorting cimport Sortable, sort
from repository.native cimport *
from repository.segment.outline cimport ELSEWHERE, StoredOutlines

@cython.final
cdef class Backlinks:
    cdef SectionFile _file
    cdef Column _keys, _targets, _starts
    cdef Size _pages, _offset, size
    cdef int _find(self, u64 target, BitWriter out) except -1
    cdef int read(self, Size first, Size end, BitWriter out) except -1

@cython.final
cdef class _ListWriter:
    cdef object _out
    cdef BitWriter links, _targets, _starts, _lists
    cdef Size _size
    cdef int flush(self) except -1

cdef int _add(BitWriter links, u64 target, u32 source) except -1 nogil
cdef int _add_links(StoredOutlines stored, u32 page, BitWriter places, BitWriter out) except -1
cdef int _add_kept(Backlinks old, View numbers, u64 low, u64 high, BitWriter out) except -1
