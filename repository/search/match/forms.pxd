cimport cython
from repository.codec.columns cimport Column
from repository.segment.blocks cimport BLOCK_BITS, BLOCK_POSTINGS, PostingBlock
from repository.segment.postings cimport PAGES, MixedList, TermFilter, recycle
from repository.native cimport *
from repository.search.match.cursors cimport ProfileSet
from repository.search.match.merged cimport MergedList

cdef Size MAX_CACHED, _VARIANT_ENDING, _LONGEST_ENDING, _SAMPLED_POSTINGS

@cython.final
cdef class WordForm:
    cdef readonly str term
    cdef readonly Size start, end
    cdef readonly ProfileSet admitted
    cdef list removals
    cdef Size removed, count

@cython.final
cdef class SegmentWord:
    cdef readonly list[WordForm] forms
    cdef MergedList merged
    cdef object anchors

@cython.final
cdef class Vocabulary:
    cdef readonly MixedList postings
    cdef Column _profiles
    cdef list _languages
    cdef bytes _language_of
    cdef dict _exact, _stemmed, _in_fields, _profile_sets
    cdef SegmentWord word(self, str term, bint stemmed, str field)
    cdef list[WordForm] variant_forms(self, str term, bint stemmed, str field)
    cdef bint may_be_form(self, str term, str other) except -1
    cdef list[WordForm] _find(self, str term, bint stemmed)
    cdef dict _relatives(self, str term)
    cdef u64 _spoken(self, PostingBlock block, Size start, Size end) except? 0
    cdef ProfileSet _admitted(self, u64 languages)
