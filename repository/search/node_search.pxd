cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena
from repository.codec.sorting cimport Sortable, sort
from repository.native cimport *
from repository.search.candidate cimport Candidate
from repository.search.match.checker cimport Checker
from repository.search.match.collector cimport Entry, TopCollector
from repository.search.match.matcher cimport Matcher
from repository.search.match.node_plan cimport NodePlan
from repository.search.match.window cimport Window, borrow_window, return_window
from repository.search.segment_search cimport SegmentSearch
from repository.segment.table cimport Blobs

cdef Size NOGIL_WORK

cdef struct SegmentRun:
    void* search
    void* matcher
    Size first
    Size count

@cython.final
cdef class NodeSearch:
    cdef NodePlan _plan
    cdef Checker _checker
    cdef TopCollector _collector
    cdef Window _window
    cdef Arena _arena
    cdef BitWriter _fingerprints
    cdef SegmentRun* _runs
    cdef list _added
    cdef Size _segments, _depth, _listed, _reranked, _work
    cdef bint _facets
    cdef int add(self, SegmentSearch search, Size number) except -1
    cdef run(self, Size node)
    cdef Size _search(self, void** candidates, Size room) except -1 nogil
    cdef int _match(self) except -1 nogil
    cdef int _describe(self, void** candidates, Size count) except -1 nogil

cdef void _start_candidate(Candidate page, Entry* entry, bint reranked) noexcept nogil
