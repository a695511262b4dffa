cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena, View
from repository.native cimport *
from repository.text.layout cimport ANCHOR, IS_CUT_SHORT, IS_HEADING, IS_LINK, IS_MARKED, IS_WORDLESS, Layout
from repository.text.quote_hashes cimport HashSet, LinkSet, add_runs, add_whole_name, memmem, name_hashes

cdef Size REACH
cdef u8 _NO_PROSE

@cython.final
cdef class PageBlocks:
    cdef bytes text, title
    cdef Layout _layout
    cdef Size count
    cdef Bytes traits
    cdef Numbers starts
    cdef Longs targets
    cdef Arena _arena
    cdef BitWriter _hashes
    cdef Numbers _bounds
    cdef tuple _listed
    cdef bytes line(self, Size at)
    cdef Size block_at(self, Size offset) noexcept
    cdef bytes _heading(self)
    cpdef object identity(self)
    cpdef list leads(self, u8 traits)
    cpdef tuple listed(self)
    cdef bint is_in_title(self, Size at) noexcept
    cdef bint has_any(self, Size at, HashSet wanted, bint as_name) except -1

@cython.final
cdef class _Quotes:
    cdef PageBlocks _page
    cdef u64 _key, _link
    cdef object _lost, _mostly_shared
    cdef HashSet _runs, _lost_names, _names, _leads
    cdef bint is_copy(self) except -1
    cdef bint _is_source(self) except -1
    cdef list ranges(self, list anchors)
    cdef bint is_in(self, bytes description) except -1
    cdef int _add_near(self, Size link_at, bint is_named, list ranges) except -1
    cdef Size _item_end(self, Size heading) except -1
    cdef bint _quotes(self, Size at) except -1
    cdef bint _is_lost_name(self, Size at) except -1
    cdef bint _is_mostly_shared(self) except -1

cdef dict _anchors(bytes text, object spans, object links, LinkSet wanted)
cdef Size _character_start(bytes text, Size at) except -1
