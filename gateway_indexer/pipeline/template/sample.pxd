cimport cython
from repository.codec.interner cimport mix
from repository.codec.memory cimport Arena, to_bytes
from repository.native cimport *
from repository.text.layout cimport Layout

cdef Size FIRST_BLOCKS, LAST_BLOCKS, MIN_NEW_BYTES, HOME_WEIGHT
cdef double MIN_PAGES, SITE_SHARE, SECTION_SHARE, MIN_PART_PAGES, MIN_WHOLE_PAGES, WHOLE_SHARE, MARKED_SHARE, MIN_NEW_SHARE
cdef u8 LINK, MARKED, WORDLESS, SECTION, SITE, PART
cdef u64 TITLE, SEED

@cython.final
cdef class KeyCounts:
    cdef Size room, slots
    cdef Arena _arena
    cdef Longs _keys
    cdef Numbers counts, at_home
    cdef Size find(self, u64 key) noexcept
    cdef Size add(self, u64 key) noexcept

@cython.final
cdef class Sampler:
    cdef readonly object stored
    cdef KeyCounts _table, _spreads
    cdef object _last
    cdef bint _has_news
    cpdef u8 spread(self, u64 block_hash, u8 traits) noexcept
    cdef bint _is_copy(self, Longs keys, Numbers sizes, Size count) noexcept
    cdef _judge(self, Longs keys, Size count)
    cdef _judge_block(self, u64 key)

cdef u64 repeat_key(u64 block_hash, u8 traits) noexcept
cdef Size _with_marked_repeated(Longs keys, Size count) noexcept
