cimport cython
from libc.math cimport INFINITY
from repository.codec.columns cimport live_bytes
from repository.segment.table cimport PageTable
from repository.codec.memory cimport Arena
from repository.native cimport *
from repository.search.match.checker cimport Checker
from repository.search.match.collector cimport TopCollector, Entry
from repository.search.match.conditions cimport Condition
from repository.search.match.cursors cimport Cursor
from repository.search.match.node_plan cimport NodePlan
from repository.search.match.peaks cimport FLOAT_ROUNDING, count_ranges
from repository.search.match.scoring cimport Scorer, Boosts
from repository.search.match.sections cimport Sections
from repository.search.match.window cimport SATURATION, WINDOW, Floats, Window, count_windows

cdef Size WORDS_BEFORE_TEST, FIRST_PASS_FROM, PRUNED_FROM

cdef struct TermScorer:
    void* cursor
    double weight
    bint required
    Size cost
    Floats bounds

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
    cdef TermScorer* _required
    cdef Sections _sections
    cdef Window _window
    cdef Checker _checker
    cdef Numbers _facets, _slots, _in_slot
    cdef Size work, _count, _required_count, _pages, _segment, _profiles, _count_to, _tested_until
    cdef bint _needs_word, _by_score, _by_date
    cdef void require(self, Cursor cursor) noexcept
    cdef Size least_cost(self) noexcept
    cdef int count_facets(self, Size profiles, Sections sections) except -1
    cdef tuple facets(self)
    cdef void attach(self, TopCollector collector, Window window, Checker checker, Size number) noexcept
    cdef int run(self) except -1 nogil
    cdef int _run_pruned(self, Size start) except -1 nogil
    cdef Floats _bound_ranges(self) except NULL nogil
    cdef int _pass(self, Floats bounds, Size start, double cut) except -1 nogil
    cdef int _intersect(self) except -1 nogil
    cdef int _score_window(self) except -1 nogil
    cdef int _test_early(self) except -1 nogil
    cdef int _collect(self, Size page) except -1 nogil
    cdef int _rate(self, Entry* entry) except -1 nogil
    cdef inline bint _passes(self, Size page) except -1 nogil
    cdef bint _count_if_match(self, Size page) except -1 nogil
    cdef bint _may_skip(self) noexcept nogil

cdef void _insert(TermScorer* scorers, Size at, TermScorer scorer) noexcept
cdef bint _goes_before(TermScorer* a, TermScorer* b) noexcept nogil
cdef void _add_earnings(TermScorer scorer, Floats totals, Size count) noexcept nogil
cdef u64 _reaching(Floats bounds, double least) noexcept nogil
cdef u32 _count_reaching(Floats bounds, Size count, float least) noexcept nogil
cdef double _cut(Floats bounds, Size count, Size wanted) noexcept nogil
