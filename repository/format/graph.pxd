cimport cython
from repository.format.anchors cimport Anchors
from repository.format.bits cimport Reader, Writer
from repository.format.columns cimport live_bytes
from repository.format.memory cimport Arena, View, to_bytes
from repository.format.outline cimport ANCHOR, LINK_SHIFT, NAVIGATION, OutlineReader
from repository.format.records cimport Records
from repository.native cimport *

cdef Size ITERATIONS, MAX_SOURCES, EXCERPT_BYTES
cdef u64 BASE_RANK, DAMPING_PERCENT

@cython.final
cdef class Graph:
    cdef Arena _arena
    cdef Size _pages, _added
    cdef int _directory_shift
    cdef Longs _keys, _edge_starts
    cdef Numbers _networks, _numbers, _directory, _degrees, _last_edge
    cdef Writer _edges, _resolved
    cdef Anchors _anchors
    cdef Size _resolve(self, u64 link, Size source) noexcept nogil
    cdef int _add_page(self, Size source, OutlineReader outline, Records texts, Size text_start) except -1
    cdef Size _edge(self, Size source, u32 target) except -1 nogil
    cdef int _write_ranks(self, u64 steps, Writer out) except -1 nogil
    cdef int _write_sources(self, Writer counts, Writer starts, Writer sources) except -1 nogil

cdef u32 _excerpt_end(OutlineReader outline, Size first) noexcept nogil
