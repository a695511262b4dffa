cimport cython
from repository.codec.records cimport Records
from repository.native cimport *
from repository.search.match.lexicon cimport Lexicon
from repository.search.match.scoring cimport Boosts, LinkBoosts
from repository.search.match.segment_state cimport SegmentState
from repository.search.match.words cimport TermTable
from repository.search.rank.copies cimport Fingerprints

@cython.final
cdef class SegmentReader:
    cdef readonly Lexicon lexicon
    cdef Boosts boosts
    cdef Fingerprints fingerprints
    cdef Records texts

@cython.final
cdef class NodeState:
    cdef TermTable terms
    cdef list[SegmentReader] segments
    cdef list[Lexicon] lexicons
    cdef Size pages, length

cdef NodeState state_of(snapshot)
