from repository.codec.bits cimport BitReader, BitWriter
from repository.codec.interner cimport hash_bytes
from repository.codec.records cimport Records
from repository.codec.sorting cimport Sortable, sort
from repository.native cimport *
from repository.segment.outline cimport ANCHOR, LINK_SHIFT, NAVIGATION, OutlineReader
from repository.text.tokeniser cimport fold, next_words

ctypedef u32 Bounds[12]

cdef Size MAX_ANCHOR_WORDS, EXCERPT_BYTES

cdef struct LinkWord:
    u64 digest
    u32 link

cdef int read_link_words(OutlineReader outline, Records texts, Size text_start, Numbers wanted, BitWriter out) except -1
cdef u64 vote_for(u64 digest, u64 key) noexcept
cdef Size count_vote(object lists, u64 vote) except -1
cdef u32 _excerpt_end(OutlineReader outline, Size first) noexcept nogil
cdef Size _rank(bytes votes, u64 vote, bint with_equal) except -1
cdef Longs _longs(bytes votes) except NULL
