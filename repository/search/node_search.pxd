cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena
from repository.codec.sorting cimport Sortable, sort
from repository.native cimport *
from repository.search.candidate cimport Candidate, ScoredPage, candidate_of
from repository.search.match.checker cimport Checker
from repository.search.match.collector cimport TopCollector
from repository.search.match.matcher cimport Matcher
from repository.search.match.node_plan cimport NodePlan
from repository.search.match.window cimport Window, borrow_window, return_window
from repository.search.segment_search cimport SegmentSearch
from repository.search.result_lister cimport ResultLister

cdef Size NOGIL_WORK

cdef struct SegmentRun:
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
    cdef void** _searches
    cdef ScoredPage* _pages
    cdef list _added
    cdef Size _segments, _depth, _listed, _reranked, _few, _work, _count
    cdef bint _facets
    cdef int add(self, SegmentSearch search, Size number) except -1
    cdef int run(self, ResultLister lister) except -1
    cdef matches(self, Size node, bint with_candidates)
    cdef int _search(self, ResultLister lister) except -1 nogil
    cdef int _match(self) except -1 nogil
    cdef ScoredPage* _describe(self) except NULL nogil
    cdef int _add_fingerprints(self) except -1 nogil
    cdef int _reorder(self) except -1 nogil
