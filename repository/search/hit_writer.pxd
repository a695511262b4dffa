cimport cython
from repository.codec.memory cimport Arena
from repository.native cimport *
from repository.search.match.checker cimport Checker
from repository.search.present.excerpt cimport Excerpt
from repository.search.present.passages cimport Passages, Place
from repository.search.present.snippets cimport Highlighter, Shown, Slice
from repository.search.present.texts cimport TextReader
from repository.search.segment_search cimport SegmentSearch
from repository.segment.fragments cimport copy_fragment
from repository.segment.table cimport Blobs

cdef Size HITS_AT_ONCE, TEXT_AT_ONCE

cdef struct Draft:
    void* search
    Size page, focus, text_at
    bint has_place, is_opening, is_described
    Place place
    Slice marks, fragment
    Shown title, snippet

@cython.final
cdef class HitWriter:
    cdef Arena _arena
    cdef Checker _checker
    cdef Highlighter _highlighter
    cdef Passages _prose
    cdef TextReader _reader
    cdef Excerpt _excerpt
    cdef Draft* _drafts
    cdef Size count
    cdef bint _snippets
    cdef void add(self, SegmentSearch search, Size page, Size focus) noexcept nogil
    cdef int write(self) except -1 nogil
    cdef hit(self, Size number, double score)
    cdef Size _write_some(self, Draft* drafts, Size most) except -1 nogil
    cdef int _prefetch(self, SegmentSearch search, Size page) except -1 nogil
    cdef int _write_title(self, SegmentSearch search, Draft* draft) except -1 nogil
    cdef int _place_snippet(self, SegmentSearch search, Draft* draft) except -1 nogil
    cdef Size _position_at(self, SegmentSearch search, Size offset) except -2 nogil
    cdef int _write_snippet(self, SegmentSearch search, Draft* draft) except -1 nogil

cdef int _prefetch_string(Blobs strings, Size page) except -1 nogil
cdef list _highlights_by_stem(str description, str language, SegmentSearch search)
