cimport cython
from repository.native cimport *
from repository.search.candidate cimport Candidate
from repository.search.match.checker cimport Checker
from repository.search.match.frequencies cimport count_forms
from repository.search.match.lexicon cimport Lexicon
from repository.search.match.node_plan cimport NodePlan
from repository.search.match.openings cimport may_have_phrase
from repository.search.match.words cimport QueryWords
from repository.search.node_search cimport NodeSearch
from repository.search.node_state cimport NodeState, state_of
from repository.search.hit_writer cimport HitWriter
from repository.search.result_lister cimport ResultLister
from repository.search.segment_search cimport SegmentSearch

@cython.final
cdef class Searcher:
    cdef readonly object settings
    cdef object _check, _snapshot
    cdef Checker _checker
    cdef NodeState _state
    cdef QueryWords _words
    cdef NodePlan _plan
    cdef list[Lexicon] _lexicons
    cdef list _searches
    cdef dict _focus
    cdef list _variants(self, Lexicon lexicon, str term, bint in_names)
    cdef NodeSearch _run(self, plan, Size depth, bint facets, ResultLister lister)
    cdef NodePlan _prepare(self, plan, bint is_scored)
    cdef SegmentSearch _search(self, Size number)

cdef bint _may_match(Lexicon lexicon, NodePlan plan) except -1
