cimport cython
from libc.math cimport ceil
from repository.codec.bits cimport BitReader, BitWriter, positions_size
from repository.codec.memory cimport View
from repository.native cimport *
from repository.search.match.cursors cimport END, STRENGTH_STEPS, Cursor, Occurrences, ProfileSet
from repository.search.match.page_keys cimport PageKeys
from repository.search.match.window cimport Floats, Window
from repository.segment.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, PostingBlock, strength
from repository.segment.postings cimport COUNTS, MixedList, recycle

cdef Size KEPT_BYTES, MAX_SPARE_MERGERS, SPARE_BYTES, SMALL_SEGMENT, _kept_bytes
cdef double OTHER_FORM

cdef struct Merged:
    u32 page
    u32 count
    u64 detail

@cython.final
cdef class ListMerger:
    cdef MixedList _postings
    cdef BitWriter _merged, _added
    cdef PostingBlock _even, _odd
    cdef int add_anchors(self, View keys, View strengths, PageKeys pages) except -1
    cdef int add_form(self, Size start, Size end, bint is_other, u32 field, ProfileSet admitted) except -1
    cdef int _merge(self, Merged* added, Size count) except -1
    cdef MergedList finish(self)

@cython.final
cdef class MergedList:
    cdef bytes postings
    cdef Size size

@cython.final
cdef class MergedCursor(Cursor):
    cdef bytes _owned
    cdef double _average
    cdef MixedList _list
    cdef BitReader _reader
    cdef Merged* _first
    cdef Merged* _last
    cdef Merged* _at
    cdef Merged* _in_window
    cdef inline Merged* _from(self, Merged* at, Size page) noexcept nogil
    cdef inline double _strength(self, Merged* posting) noexcept nogil
    cdef Size _read(self, Merged* posting, Occurrences occurrences) except -1 nogil

cdef Size longest_merged(MixedList postings) noexcept
cdef ListMerger start_merging(MixedList postings)
cdef MergedCursor merged_cursor(MergedList merged, MixedList postings, double average)
