cimport cython
from libc.string cimport memchr
from repository.codec.interner cimport mix
from repository.codec.memory cimport Arena, View, to_bytes
from repository.native cimport *

cdef u32 HEADING, NAVIGATION, ANCHOR
cdef u8 IS_HEADING, IS_LINK, IS_MARKED, IN_MENU, IS_CUT_SHORT, IS_WORDLESS, IS_LONG
cdef Size LONG_BYTES

@cython.final
cdef class Layout:
    cdef Bytes text
    cdef Size count, anchor_count
    cdef Numbers starts, digests, anchor_blocks, _marked, _linked, _longest_link
    cdef Buffer traits, item_traits
    cdef Longs targets, anchor_targets
    cdef Arena _arena
    cdef bytes _owner
    cdef bytes hashes(self)
    cdef int _read_spans(self, Numbers spans, Size count, Longs links, Size link_count) except -1
    cdef void _find_menus(self, Numbers spans, Size count) noexcept
    cdef Size _block_at(self, Size offset, Size first) noexcept

cpdef Size count_lines(bytes text)
cdef Size _line_end(Bytes text, Size start, Size size) noexcept
cdef Size _letters(Bytes text, Size start, Size end) noexcept
cdef bint _is_letter(u8 byte) noexcept
cdef bint _ends_in_ellipsis(Bytes text, Size start, Size end) noexcept
