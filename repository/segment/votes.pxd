cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.interner cimport Interner
from repository.codec.memory cimport Arena
from repository.codec.sorting cimport Sortable, sort
from repository.native cimport *
from repository.segment.outline cimport ANCHOR, IN_NAVIGATION, LINK_SHIFT, OutlineReader, StoredOutlines
from repository.text.shingles cimport hash_words

ctypedef u64 AnchorWords[12]

cdef Size MAX_ANCHOR_WORDS, COMMIT_GAP

cdef struct LinkWord:
    u64 digest
    u32 link

@cython.final
cdef class _ShrunkLinks:
    cdef Arena _arena
    cdef Interner _numbers
    cdef Numbers _lost_bytes
    cdef Numbers of(self, u64 link) except NULL
    cdef int _add(self, OutlineReader outline, Size sign) except -1

cdef bytes _votes(StoredOutlines stored, u64 own, _ShrunkLinks only)
cdef int read_link_words(StoredOutlines page, Numbers wanted, u32 gap, BitWriter out) except -1
cdef u64 vote_for(u64 digest, u64 key) noexcept
cdef Size count_vote(object lists, u64 vote) except -1
cdef bint _is_voting(StoredOutlines page, Size number, Numbers wanted) noexcept nogil
cdef u32 _excerpt_end(StoredOutlines page, Size first, Numbers wanted, u32 gap) noexcept nogil
cdef Size _rank(bytes votes, u64 vote, bint with_equal) except -1
cdef Longs _longs(bytes votes) except NULL
