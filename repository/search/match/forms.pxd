cimport cython
from repository.codec.columns cimport Column
from repository.codec.interner cimport SEED, hash_bytes
from repository.segment.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, PostingBlock
from repository.segment.postings cimport PAGES, MixedList, TermScan
from repository.native cimport *
from repository.search.match.cursors cimport ProfileSet
from repository.search.match.memo cimport remember
from repository.search.match.merged cimport MergedList
from repository.search.match.stemming cimport Analysis, Language, language_for
from repository.text.tokeniser cimport MAX_TERM_BYTES

cdef Size _MOST_ROOTS, _LONGEST_ENDING, _SAMPLED_POSTINGS

cdef struct Root:
    Bytes text
    Size size
    u64 languages

ctypedef Root Roots[128]

@cython.final
cdef class WordForm:
    cdef str term
    cdef Size start, end
    cdef ProfileSet admitted
    cdef bint is_typed
    cdef list removals
    cdef Size removed, count

@cython.final
cdef class SegmentWord:
    cdef tuple forms
    cdef MergedList merged
    cdef object anchors

@cython.final
cdef class Vocabulary:
    cdef MixedList postings
    cdef Column _profiles
    cdef list[Language] _languages
    cdef bytes _language_of
    cdef dict _exact, _stemmed, _in_fields, _profile_sets, _mixed_starts
    cdef SegmentWord word(self, str term, bint stemmed, str field)
    cdef bint may_be_form(self, str term, str other) except -1
    cdef tuple _find(self, str term, bint stemmed)
    cdef bint _add_relatives(self, list[WordForm] forms, str term, TermScan scan) except -1
    cdef bint _needs_scan(self, Root* roots, Size count, Root* root) except -1
    cdef u64 _alike(self, list[Analysis] analyses, u64 untried, Bytes text, Size size) except? 0
    cdef u64 _spoken(self, PostingBlock block, Size start, Size end) except? 0
    cdef ProfileSet _admitted(self, u64 languages)

cdef Size _gather_roots(list[Analysis] analyses, Root* roots) except -1
cdef u64 _languages_with_root(Root* roots, Size count, Bytes text, Size size) noexcept
cdef int _add_form(list[WordForm] forms, str term, bint is_typed, TermScan scan, ProfileSet admitted) except -1
