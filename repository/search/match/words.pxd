cimport cython
from repository.native cimport *
from repository.search.match.checker cimport Checker
from repository.search.match.memo cimport remember

@cython.final
cdef class NodeTerm:
    cdef str term, field_name
    cdef bint is_stem
    cdef u32 field
    cdef list found, close_forms
    cdef dict frequencies
    cdef tuple anchors

@cython.final
cdef class TermTable:
    cdef Size segments
    cdef dict _stemmed, _exact
    cdef NodeTerm get(self, str term, bint is_stem, str field)

@cython.final
cdef class QueryWord:
    cdef object word
    cdef NodeTerm term
    cdef Checker checker
    cdef bint is_prefix, has_variants
    cdef list expansions, sequences
    cdef list[NodeTerm] variants

@cython.final
cdef class QueryWords:
    cdef TermTable _table
    cdef Checker checker
    cdef dict _words, openings
    cdef QueryWord get(self, word)
