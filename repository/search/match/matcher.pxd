cimport cython
from libc.math cimport INFINITY
from repository.codec.columns cimport live_bytes
from repository.segment.table cimport PageTable
from repository.codec.memory cimport Arena
from repository.native cimport *
from repository.search.match.collector cimport TopCollector, Entry
from repository.search.match.conditions cimport Condition
from repository.search.match.cursors cimport LONG_WORK, Cursor
from repository.search.match.node_plan cimport NodePlan
from repository.search.match.scoring cimport Scorer, Boosts
from repository.search.match.sections cimport Sections
from repository.search.match.window cimport TESTED_WINDOW, WINDOW, Window, borrow_window, return_window, saturate, strength_for

cdef Size WORDS_BEFORE_TEST
cdef double ROUNDING

cdef struct TermScorer:
    void* cursor
    double weight
    bint required
    Size cost
    double bound

@cython.final
cdef class Matcher:
    cdef TopCollector _collector
    cdef Condition _condition
    cdef Boosts _boosts
    cdef PageTable _table
    cdef Arena _arena
    cdef object _owned
    cdef Bytes _live
    cdef TermScorer* _scorers
    cdef Window _window
    cdef Numbers _facets, _slots, _in_slot
    cdef Size _count, _pages, _segment, _profiles, _count_to, _work, _tested_until
    cdef bint _needs_word, _by_score, _by_date
    cdef double _max_boost
    cdef void require(self, Cursor cursor) noexcept
    cdef Size least_cost(self) noexcept
    cpdef run(self, TopCollector collector, Size number)
    cdef int _run(self) except -1 nogil
    cdef double _score_needed(self) noexcept nogil
    cdef double _bound_words(self, Size start, Size end) except -1 nogil
    cdef int _score_window(self, double bound, double needed) except -1 nogil
    cdef int _test_early(self) except -1 nogil
    cdef double _read(self, TermScorer* scorer, double bound, double needed) except -1 nogil
    cdef int _collect(self, Size page) except -1 nogil
    cdef int _rate(self, Entry* entry) except -1 nogil
    cdef inline bint _passes(self, Size page) except -1 nogil
    cdef bint _count_if_match(self, Size page) except -1 nogil
    cdef bint _may_skip(self) noexcept nogil

cdef bint _goes_before(TermScorer* a, TermScorer* b) noexcept nogil
