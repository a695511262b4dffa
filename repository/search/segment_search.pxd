cimport cython
from repository.codec.bits cimport BitReader, BitWriter
from repository.codec.records cimport Records
from repository.segment.table cimport PageTable
from repository.native cimport *
from repository.search.candidate cimport Candidate, Fingerprint, ScoredPage, candidate_of
from repository.search.match.cursors cimport Cursor
from repository.search.match.filtering cimport condition_of
from repository.search.match.node_plan cimport NodePlan
from repository.search.node_state cimport SegmentReader
from repository.search.match.lexicon cimport Lexicon
from repository.search.match.matcher cimport Matcher
from repository.search.match.openings cimport Opening, opening_of
from repository.search.match.scoring cimport Scorer, Boosts
from repository.search.rank.copies cimport Fingerprints

cdef Size KEPT_BLOCKS
cdef u64 _HASH_FACTOR

@cython.final
cdef class SegmentSearch:
    cdef NodePlan plan
    cdef Records texts
    cdef BitReader stream
    cdef Lexicon _lexicon
    cdef Size _page
    cdef double _base
    cdef PageTable table
    cdef Scorer scorer
    cdef Fingerprints _fingerprints
    cdef Boosts boosts
    cdef Opening _shared
    cdef Matcher prepare(self, bint facets, bint shares_opening)
    cdef void note_full_count(self, Matcher matcher) noexcept
    cdef list facets(self, Matcher matcher)
    cdef int add_fingerprints(self, Numbers pages, Size count, BitWriter out) except -1 nogil
    cdef void prefetch_candidate(self, Size page) noexcept nogil
    cdef int describe(self, ScoredPage* scored) except -1 nogil
    cdef profile(self, Size page)
    cdef double weigh(self, Size page) except? -1
    cdef int move_to(self, Size page) except -1 nogil
    cdef u64 _lacking(self, Size page) except? 1 nogil
    cdef list explain(self, Size page, bint reranked)
