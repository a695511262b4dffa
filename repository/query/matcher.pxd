cimport cython
from repository.format.columns cimport live_bytes
from repository.format.table cimport PageTable
from repository.format.memory cimport Arena
from repository.native cimport *
from repository.query.best cimport Best, Entry
from repository.query.conditions cimport Condition
from repository.query.cursors cimport END, Cursor
from repository.query.scoring cimport Evidence, Standing, saturate, strength_for

cdef Size WINDOW
cdef double ROUNDING

cdef struct Scorer:
    void* cursor
    double weight
    bint required
    Size cost
    double bound
    double floor
    double score

@cython.final
cdef class Matcher:
    cdef Best _best
    cdef Condition _condition
    cdef Standing _standing
    cdef PageTable _table
    cdef Arena _arena
    cdef object _owned
    cdef Bytes _live
    cdef Scorer* _scorers
    cdef Scorer** _order
    cdef Numbers _facets
    cdef Size _count, _drivers, _pages, _segment, _profiles, _count_to
    cdef bint _needs_word, _by_score, _by_date, _has_required
    cdef double _bound, _needed
    cdef int _run(self) except -1 nogil
    cdef int _open_window(self, Size start, Size end) except -1 nogil
    cdef double _score_needed(self) noexcept nogil
    cdef void _choose_drivers(self) noexcept nogil
    cdef Size _next_candidate(self, Size page, Size end) except -1 nogil
    cdef Size _try(self, Size page, Size end) except -1 nogil
    cdef int _collect(self, Size page) except -1 nogil
    cdef int _count_match(self, Size page) except -1 nogil
    cdef int _offer(self, Size page, double key, double score) except -1 nogil
    cdef bint _may_skip(self) noexcept nogil

cdef bint _goes_before(Scorer* a, Scorer* b) noexcept nogil
