cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.interner cimport Interner
from repository.codec.memory cimport Arena
from repository.codec.sorting cimport Sortable, sort
from repository.native cimport *

cdef Size MAX_TARGETS

cdef struct Mention:
    u32 term
    u32 edge

cdef struct Tally:
    u32 votes
    u32 last_edge

@cython.final
cdef class Anchors:
    cdef BitWriter terms, starts, targets, votes, _mentions
    cdef Arena _arena
    cdef Interner _terms
    cdef int _term_shift
    cdef Tally* _tallies
    cdef Sortable* _found
    cdef Sortable* _spare
    cdef int add(self, u32 edge, u64 digest) except -1 nogil
    cdef int count(self, Numbers target_of, Numbers network_of, Size pages) except -1 nogil
    cdef Numbers _edges_by_term(self, Numbers bounds) except NULL nogil
    cdef Size _vote(self, Numbers edges, Size count, Numbers target_of) noexcept nogil
    cdef int _write_best(self, Size found, Numbers network_of) except -1 nogil
    cdef Sortable* _sortables(self, Size count) except NULL nogil
