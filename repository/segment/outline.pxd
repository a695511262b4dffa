cimport cython
from repository.codec.bits cimport BitReader, BitWriter
from repository.codec.memory cimport View, to_bytes
from repository.codec.records cimport Records
from repository.native cimport *

cdef struct Span:
    u32 kind
    u32 start
    u32 end
    u32 link

ctypedef u32 KindEnds[8]

cdef Size LINK_BYTES, LINK_SHIFT, MAX_SPANS
cdef u32 HEADING, NAVIGATION, NOSNIPPET, ANCHOR, KINDS
cdef u8 IN_HEADING, IN_BODY, IN_NAVIGATION, ELSEWHERE

@cython.final
cdef class OutlineWriter:
    cdef BitWriter _links, _kinds, _gaps, _lengths, _targets
    cdef int write(self, Span* spans, Size span_count, Longs links, Size link_count, Size text_size) except -1 nogil

@cython.final
cdef class OutlineReader:
    cdef BitReader _links, _kinds, _gaps, _lengths, _targets
    cdef BitWriter _memory
    cdef Span* spans
    cdef Longs links
    cdef Size span_count, link_count
    cdef int read_links(self) except -1 nogil
    cdef int read(self, Size text_size) except -1 nogil

@cython.final
cdef class StoredOutlines:
    cdef OutlineReader reader
    cdef Records texts, _records
    cdef Size text_start
    cdef Buffer places
    cdef BitReader _stream
    cdef BitWriter _places
    cdef bytes _record
    cdef int read_links(self, Size page) except -1
    cdef int read(self, Size page) except -1
    cdef int _open(self, Size page) except -1

cdef bint _is_sound(Span* spans, Size span_count, Size link_count, Size text_size) noexcept nogil
