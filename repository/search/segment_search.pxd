cimport cython
from repository.codec.bits cimport BitWriter
from repository.segment.table cimport Blobs, PageTable
from repository.native cimport *
from repository.search.candidate cimport Candidate
from repository.search.match.cursors cimport Cursor
from repository.search.match.filtering cimport condition_of
from repository.search.match.node_plan cimport NodePlan
from repository.search.node_state cimport SegmentReader
from repository.segment.fragments cimport fragment_at
from repository.search.match.lexicon cimport Lexicon
from repository.search.match.matcher cimport Matcher
from repository.search.match.openings cimport Opening
from repository.search.match.scoring cimport Scorer, Boosts
from repository.search.present.snippets cimport Passages, show_snippet, show_title
from repository.search.rank.collapse cimport Fingerprint
from repository.search.rank.copies cimport Fingerprints

cdef Size KEPT_BLOCKS
cdef u64 _HASH_FACTOR

cdef int _prefetch_string(Blobs strings, Size page) except -1

@cython.final
cdef class SegmentSearch:
    cdef NodePlan plan
    cdef SegmentReader _reader
    cdef Lexicon _lexicon
    cdef Size _page
    cdef double _base
    cdef PageTable _table
    cdef Scorer _scorer
    cdef Fingerprints _fingerprints
    cdef Boosts _boosts
    cdef Opening _shared
    cdef Matcher prepare(self, bint facets, bint shares_opening)
    cdef void note_full_count(self, Matcher matcher) noexcept
    cdef list facets(self, Matcher matcher)
    cdef int add_fingerprints(self, Numbers pages, Size count, BitWriter out) except -1 nogil
    cdef void prefetch_candidate(self, Size page) noexcept nogil
    cdef int prefetch_strings(self, Size page, bint snippets) except -1
    cpdef int describe(self, Candidate candidate) except -1 nogil
    cdef double weigh(self, Size page) except? -1
    cdef hit(self, Candidate candidate, bint snippets, bint explain, Size focus)
    cdef Opening _opening(self, phrase)
    cdef int _move_to(self, Size page) except -1 nogil
    cdef tuple _snippet(self, Size page, str language, Size focus)
    cdef u64 _lacking(self, Size page) except? 1 nogil
    cdef list _explain(self, Size page, bint reranked)
