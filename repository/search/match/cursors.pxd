cimport cython
from libc.math cimport ceil
from libc.string cimport memchr
from repository.codec.bits cimport BitWriter
from repository.segment.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, PostingBlock
from repository.codec.columns cimport Column, live_bytes
from repository.codec.memory cimport Arena, to_bytes
from repository.segment.postings cimport COUNTS, PAGES, MixedList, recycle
from repository.native cimport *
from repository.search.match.memo cimport remember
from repository.search.match.peaks cimport STEPS, count_ranges, find_peaks, raise_bounds
from repository.search.match.window cimport GATHERED, WINDOW, Floats, Window, first_soon

cdef Size END, WORD_BITS, SHORT_LIST, LONG_WORK
cdef double STRENGTH_STEPS

@cython.final
cdef class Occurrences:
    cdef BitWriter _occurrences, _positions
    cdef Longs items
    cdef Size count
    cdef Numbers positions
    cdef Numbers room_for(self, Size count) except NULL nogil
    cdef Size read(self, PostingBlock block, Size index) except -1 nogil
    cdef int add(self, PostingBlock block, Size index, Size word) except -1 nogil
    cdef int merge(self, Numbers positions, Size added, u32 offset, Size word) except -1 nogil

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
    cdef Size seek(self, Size target) except -1 nogil
    cdef int bound(self, Floats bounds) except -1 nogil
    cdef int mark(self, Window window) except -1 nogil
    cdef int fill(self, Window window) except -1 nogil
    cdef double strongest(self, Size page) except -1 nogil
    cdef double total(self, Size page) except -1 nogil
    cdef Size fields(self, Size page) except -1 nogil
    cdef int add_occurrences(self, Size page, Size word, Occurrences occurrences) except -1 nogil
    cdef Size read_positions(self, Occurrences occurrences) except -1 nogil

@cython.final
cdef class TermCursor(Cursor):
    cdef MixedList _list
    cdef ProfileSet _admitted
    cdef Arena _arena
    cdef list _owned
    cdef void** _kept
    cdef Numbers _firsts
    cdef bytes _known_peaks
    cdef Bytes _peaks
    cdef Size _base, _start, _end, _blocks, _mask, _number, _index, _window_number
    cdef u32 _field
    cdef bint _is_filtered, _is_scored
    cdef double _average, _scale, _peak_step
    cdef inline void* _block(self, Size number, Size stage) except NULL nogil
    cdef inline Size _first(self, Size number) noexcept nogil
    cdef inline Size _last(self, Size number) noexcept nogil
    cdef inline Size _holding(self, Size number, Size page) noexcept nogil
    cdef int _find_peaks(self) except -1 nogil
    cdef inline bint _seek_in(self, PostingBlock block, Size target) except -1 nogil
    cdef int _read_window(self, Window window, u64 ranges, bint marks) except -1 nogil
    cdef inline Size _choose(self, PostingBlock block, Size number, Window window, u64 ranges, Size page) except -1 nogil
    cdef Size _keep_admitted(self, PostingBlock block, Numbers indexes, Size count) except -1 nogil
    cdef Size _count(self, Bytes flags) except -1 nogil
    cdef Size _count_in(self, PostingBlock block, Size number, Bytes flags) except -1 nogil
    cdef inline bint _admits(self, PostingBlock block, Size index) except -1 nogil

@cython.final
cdef class UnionCursor(Cursor):
    cdef Cursor _first, _second
    cdef bint _adds

cpdef Cursor union(list[Cursor] cursors)
