cimport cython
from repository.codec.bits cimport BitWriter
from repository.native cimport *
from repository.search.match.cursors cimport END, Cursor, Occurrences
from repository.search.match.lexicon cimport UNSCORED, Lexicon
from repository.search.match.window cimport Window, first_soon

cdef Size MAX_PLACES

@cython.final
cdef class Opening:
    cdef Size spent, pages
    cdef bint _is_tried
    cdef Cursor _source
    cdef BitWriter _pages, _ends, _places
    cdef Cursor cursor(self)
    cdef int _record(self, Occurrences occurrences) except -1

@cython.final
cdef class OpeningCursor(Cursor):
    cdef Opening _opening
    cdef Numbers _pages
    cdef Size _at, _in_window
    cdef inline Size _from(self, Size at, Size page) noexcept nogil
