cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.memory cimport Arena
from repository.native cimport *
from repository.search.match.checker cimport Checker
from repository.search.match.conditions cimport HasPhrase
from repository.search.match.cursors cimport END, Cursor, Occurrences
from repository.search.match.lexicon cimport UNSCORED, Lexicon
from repository.search.match.peaks cimport count_ranges
from repository.search.match.sequences cimport SequenceCursor
from repository.search.match.window cimport Window
from repository.search.match.words cimport QueryWords

cdef Size MAX_PLACES, MOST_SOUGHT

@cython.final
cdef class Opening:
    cdef Size spent, pages, _ranges
    cdef Arena _arena
    cdef Longs _bits
    cdef Numbers _before
    cdef bint _is_tried
    cdef Cursor _source
    cdef Checker _checker
    cdef BitWriter _pages, _ends, _places
    cdef Cursor cursor(self)
    cdef int _record(self, Occurrences occurrences) except -1
    cdef int _index_pages(self) except -1

@cython.final
cdef class OpeningCursor(Cursor):
    cdef Opening _opening
    cdef Numbers _pages
    cdef Size _at

cdef Opening opening_of(phrase, Lexicon lexicon, QueryWords known)
cdef bint may_have_phrase(phrase, Lexicon lexicon, QueryWords known) except -1
