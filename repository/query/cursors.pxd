cimport cython
from libc.math cimport ceil
from libc.string cimport memchr
from repository.format.bits cimport Writer
from repository.format.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, PEAK_STEPS, Block, strength
from repository.format.columns cimport Column, live_bytes
from repository.format.memory cimport Arena
from repository.format.postings cimport MixedList
from repository.native cimport *

cdef Size END, WORD_BITS
cdef double STRENGTH_STEPS

@cython.final
cdef class Places:
    cdef Writer _places, _positions
    cdef Longs items
    cdef Size count
    cdef Numbers read(self, Block block, Size index) except NULL nogil
    cdef int add(self, Block block, Size index, Size word) except -1 nogil

@cython.final
cdef class ProfileSet:
    cdef Column _profiles
    cdef bytes _members
    cdef Bytes _flags
    cdef u64 _count
    cdef bint holds(self, Size page) except -1 nogil

cdef class Cursor:
    cdef readonly Size cost
    cdef Size page
    cdef int rewind(self) except -1 nogil
    cdef Size seek(self, Size target, Size end, double floor) except -1 nogil
    cdef double bound(self, Size start, Size end) except -1 nogil
    cdef double strongest(self, Size page) except -1 nogil
    cdef double total(self, Size page) except -1 nogil
    cdef Size fields(self, Size page) except -1 nogil
    cdef int add_places(self, Size page, Size word, Places places) except -1 nogil

@cython.final
cdef class TermCursor(Cursor):
    cdef Block block
    cdef Size index
    cdef MixedList _list
    cdef ProfileSet _admitted
    cdef Size _start, _end, _number, _last_number, _next_first, _stop, _stage
    cdef u32 _field
    cdef double _average, _scale, _peak_scale, _peak
    cdef int decode(self, Size stage) except -1 nogil
    cdef int _enter(self, Size number) except -1 nogil
    cdef int _skip_to(self, Size target) except -1 nogil
    cdef inline Size _pass_weak(self, Size first, Size end, double floor) except -1 nogil
    cdef inline bint _admits(self, Size index) except -1 nogil

cdef Size PAGES, COUNTS

@cython.final
cdef class Union(Cursor):
    cdef Cursor _first, _second

@cython.final
cdef class AnchorCursor(Cursor):
    cdef Arena _arena
    cdef Numbers _pages
    cdef Doubles _strengths
    cdef Size _index
