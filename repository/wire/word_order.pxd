cimport cython
from repository.codec.memory cimport Arena
from repository.codec.range_coder cimport Odds, RangeCoder
from repository.native cimport *
from repository.wire.spelling cimport CASE_BITS, IMPLIED_SEPARATORS

cdef struct Share:
    u32 term
    u32 count

cdef struct Follower:
    u32 term
    u32 style
    u32 at  # The number of its token.

cdef struct TermState:
    u32 leaf
    u32 style  # Of its last use.
    u32 separator_after
    u8 is_known
    u8 spaces  # A bit for each of its last uses: whether a space came next.
    u8 misses  # Of 256: how often of late the next word was none of its followers.
    Follower followers[4]

@cython.final
cdef class WordOrder:
    cdef RangeCoder _coder
    cdef Arena _arena
    cdef Numbers _first_tokens, _shares_of, _left, _tree
    cdef Share* _shares
    cdef TermState* _states
    cdef Longs _tokens
    cdef Size _leaves, _recent
    cdef u8 _spaces
    cdef Buffer _cases_after
    cdef Odds _repeat_odds, _follower_odds, _separator_odds, _number_odds, _case_odds, _new_separator_odds
    cdef bint _counts_separators
    cdef u32 _unused_separator
    cdef Odds _odds(self, Size count) except NULL
    cdef bint add_posting(self, u32 term, u32 page, u32 count) noexcept nogil
    cdef int start(self, Size terms, Longs tokens) except -1 nogil
    cdef bint code_page(self, Size page) except -1 nogil
    cdef u64 _fill_tree(self, Share* shares, Size count) noexcept nogil
    cdef inline bint _offer(self, Odds odds, u32 term, u32 wanted, Size left) except -1 nogil
    cdef inline Size _follower(self, TermState* last, u32 refused, u32 wanted, Size left) except -1 nogil
    cdef inline Size _draw(self, Share* shares, u32 wanted, Size left) except -1 nogil
    cdef inline void _take(self, u32 term) noexcept nogil
    cdef inline Size _style(self, TermState* last, TermState* state, Size origin, u32 guess, u32 wanted) except -1 nogil
    cdef Size _separator(self, u32 wanted) except -1 nogil

cdef void _remember(TermState* state, Follower follower) noexcept nogil
cdef Size _scale(Size run) noexcept nogil
cdef Size _likeness(u32 separator, u32 guess) noexcept nogil
