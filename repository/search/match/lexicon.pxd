cimport cython
from repository.codec.memory cimport View
from repository.native cimport *
from repository.search.match.checker cimport Checker
from repository.search.match.conditions cimport HasPhrase
from repository.search.match.cursors cimport Cursor, TermCursor, UnionCursor, union
from repository.search.match.forms cimport SegmentWord, WordForm
from repository.search.match.memo cimport remember
from repository.search.match.merged cimport OTHER_FORM, MergedList, longest_merged, merged_cursor, start_merging
from repository.search.match.segment_state cimport SegmentState
from repository.search.match.sequences cimport SequenceCursor
from repository.search.match.words cimport NodeTerm, QueryWord, TermTable
from repository.segment.postings cimport MixedList

cdef double VARIANT, UNSCORED
cdef Size _VARIANT_ENDING

@cython.final
cdef class Lexicon:
    cdef readonly object pages, segment, links
    cdef Size number
    cdef TermTable terms
    cdef SegmentState state
    cdef MixedList postings
    cdef SegmentWord find(self, NodeTerm term)
    cdef bint may_have(self, QueryWord word) except -1
    cdef Cursor cursor(self, QueryWord word, double average, bint broad, Size kept)
    cdef Cursor exact(self, str term, str field)
    cdef SequenceCursor sequence(self, tuple terms, str field, double average, Checker checker)
    cdef list[WordForm] variant_forms(self, QueryWord word)
    cdef list[Cursor] variant_cursors(self, QueryWord word, double average)
    cdef TermCursor form_cursor(self, WordForm form, NodeTerm term, double average, double scale, Size kept)
    cdef expansion(self, QueryWord word)
    cdef Cursor _forms_cursor(self, NodeTerm term, double average, bint broad, Size kept)
    cdef MergedList _merged(self, NodeTerm term, SegmentWord found)
    cdef tuple _close_forms(self, NodeTerm variant)
    cdef bint _is_own(self, str other, NodeTerm term) except -1
