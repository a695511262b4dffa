cimport cython
from repository.format.bits cimport Reader, Writer
from repository.format.columns cimport live_bytes
from repository.format.interner cimport LOT, Interner, Strings, hash_bytes
from repository.format.memory cimport Arena, View, to_bytes
from repository.format.outline cimport ANCHOR, LINK_SHIFT, NAVIGATION, OutlineReader
from repository.format.records cimport Records
from repository.native cimport *
from repository.text.tokeniser cimport fold, next_words

ctypedef u32 Bounds[12]
ctypedef u32 Lot[65]

cdef Size ITERATIONS, MAX_SOURCES, MAX_TARGETS, MAX_ANCHOR_WORDS
cdef u64 BASE_RANK, DAMPING_PERCENT

cdef struct Description:
    u64 term
    u64 target

cdef struct Tally:
    u32 votes
    u32 last_source

cdef struct SortKey:
    u64 term
    u64 network_and_votes
    u64 target

@cython.final
cdef class Graph:
    cdef Arena _arena
    cdef Size _pages, _added
    cdef int _directory_shift
    cdef Longs _keys, _edge_starts
    cdef Numbers _networks, _numbers, _directory, _degrees, _last_source
    cdef Writer _edges, _resolved, _described, _tallies
    cdef Interner _descriptions
    cdef Size _resolve(self, u64 link, Size source) noexcept nogil
    cdef int _add_page(self, Size source, OutlineReader outline, Records texts, Size text_start) except -1
    cdef int _describe(self, Size target, bytes anchor) except -1
    cdef int _vote(self, Size source) except -1 nogil
    cdef int _write_ranks(self, u64 steps, Writer out) except -1 nogil
    cdef int _write_sources(self, Writer counts, Writer starts, Writer sources) except -1 nogil
    cdef int _write_anchors(self, int shift, Strings keys, Writer terms, Writer starts, Writer targets, Writer votes) except -1 nogil
