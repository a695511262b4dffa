cimport cython
from repository.segment.anchors cimport Anchors
from repository.codec.bits cimport BitWriter
from repository.codec.columns cimport live_bytes
from repository.codec.memory cimport Arena, View, to_bytes
from repository.segment.outline cimport ANCHOR, LINK_SHIFT, StoredOutlines
from repository.segment.votes cimport LinkWord, read_link_words
from repository.native cimport *

cdef Size ITERATIONS, MAX_SOURCES
cdef u64 BASE_RANK, DAMPING_PERCENT

@cython.final
cdef class Graph:
    cdef Arena _arena
    cdef Size _pages, _added
    cdef int _directory_shift
    cdef Longs _keys, _edge_starts
    cdef Numbers _networks, _numbers, _directory, _degrees, _last_edge
    cdef BitWriter _edges, _resolved, _words
    cdef Anchors _anchors
    cdef Size _resolve(self, u64 link, Size source) noexcept nogil
    cdef int _add_page(self, Size source, StoredOutlines page) except -1
    cdef Size _edge(self, Size source, u32 target) except -1 nogil
    cdef int _write_ranks(self, u64 steps, BitWriter out) except -1 nogil
    cdef int _write_sources(self, BitWriter counts, BitWriter starts, BitWriter sources) except -1 nogil
