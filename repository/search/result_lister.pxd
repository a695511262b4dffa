cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena
from repository.native cimport *
from repository.search.candidate cimport Fingerprint, ScoredPage
from repository.search.match.checker cimport Checker
from repository.search.hit_writer cimport HitWriter
from repository.search.rank.collapse cimport CopyGroups
from repository.search.rank.copies cimport count_copies_in
from repository.search.segment_search cimport SegmentSearch

@cython.final
cdef class ResultLister:
    cdef Arena _arena
    cdef CopyGroups _groups, _all_groups
    cdef HitWriter _writer
    cdef ScoredPage* _pages
    cdef void** _searches
    cdef Size _offset, _end, _copies
    cdef bint _joins, is_listed
    cdef int write(self, ScoredPage* pages, Size count, bint are_all, void** searches) except -1 nogil
    cdef int count_copies(self, BitWriter fingerprints) except -1 nogil
    cdef result_page(self)
    cdef str _url(self, Size at)
