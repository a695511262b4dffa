cimport cython
from repository.native cimport *
from repository.search.match.checker cimport Checker
from repository.search.match.forms cimport WordForm
from repository.search.match.lexicon cimport UNSCORED, Lexicon
from repository.search.match.memo cimport remember
from repository.search.match.words cimport NodeTerm, QueryWord
from repository.segment.blocks cimport BLOCK_BITS

cdef dict count_forms(list[Lexicon] lexicons, QueryWord word)
cdef int _add(totals, str form, Size count) except -1
cdef Size _count(Lexicon lexicon, NodeTerm term, WordForm form) except -1
cdef Size _count_prefix(Lexicon lexicon, QueryWord word) except -1
cdef Size _count_sequence(Lexicon lexicon, tuple terms, str field, Checker checker) except -1
