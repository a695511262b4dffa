cimport cython
from libc.math cimport INFINITY, exp2, log2
from repository.segment.blocks cimport IN_HEADING, IN_TITLE
from repository.codec.columns cimport Column
from repository.segment.table cimport PageTable
from repository.codec.memory cimport Arena, View
from repository.native cimport *
from repository.search.match.cursors cimport WORD_BITS, Cursor, Occurrences, ProfileSet
from repository.search.match.node_plan cimport NodePlan, WordState
from repository.search.match.path_boosts cimport PathFactors
from repository.search.match.peaks cimport FLOAT_ROUNDING, count_ranges
from repository.search.match.window cimport Floats, saturate

cdef double PROXIMITY_BONUS, TITLE_BONUS, WHOLE_TITLE_BONUS, HEADING_BONUS, VISIT_BOOST, LINK_BOOST, ERROR_PAGE_BOOST
cdef Size NEAR

cdef double _boost(double amount, double most) noexcept nogil

@cython.final
cdef class LinkBoosts:
    cdef object token
    cdef Arena _arena
    cdef Doubles known

@cython.final
cdef class Boosts:
    cdef View _visit_rates
    cdef LinkBoosts _links
    cdef Column _linked_keys, _ranks
    cdef ProfileSet _errors
    cdef PathFactors _paths
    cdef double _now, _last_rate, _last_boost
    cdef bytes _owned_bounds
    cdef Floats bounds
    cdef bytes _bound_ranges(self)
    cdef Boosts at(self, double now)
    cdef void fetch_ahead(self, Size page) noexcept nogil
    cdef double visits(self, Size page) noexcept nogil
    cdef double visit_rate(self, Size page) noexcept nogil
    cdef double visit_boost(self, double visit_rate) noexcept nogil
    cdef double most_boost(self, Size page) noexcept nogil
    cdef double link_boost(self, Size page, u64 key) except -1 nogil
    cdef double popularity(self, u64 key) except -1 nogil
    cdef double error_boost(self, Size page) except -1 nogil
    cdef double path_boost(self, Size page) noexcept nogil

@cython.final
cdef class Scorer:
    cdef Occurrences occurrences
    cdef WordState* words
    cdef Size count, title_words
    cdef double text, proximity, title, heading
    cdef list[Cursor] cursors
    cdef Arena _arena
    cdef PageTable _table
    cdef u64 _title_hash
    cdef int rewind(self) except -1 nogil
    cdef int weigh(self, Size page, bint all_forms) except -1 nogil
    cdef int rescore(self, Size page) except -1 nogil
    cdef int find_occurrences(self, Size page, bint near, bint everywhere) except -1 nogil
    cdef double _proximity(self) noexcept nogil
    cdef double _heading(self) noexcept nogil
    cdef double _title(self, Size page) except -1 nogil
