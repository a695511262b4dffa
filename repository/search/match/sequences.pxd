cimport cython
from repository.codec.bits cimport BitWriter
from repository.codec.columns cimport live_bytes
from repository.native cimport *
from repository.search.match.checker cimport Checker
from repository.search.match.conditions cimport HasPhrase
from repository.search.match.cursors cimport END, LONG_WORK, Cursor, Occurrences
from repository.search.match.memo cimport remember
from repository.search.match.peaks cimport UNBOUNDED, count_ranges
from repository.search.match.window cimport Floats, Window, first_from
from repository.segment.blocks cimport strength
from repository.segment.postings cimport MixedList

@cython.final
cdef class SequenceCursor(Cursor):
    cdef HasPhrase _phrase
    cdef Checker _checker
    cdef MixedList _postings
    cdef void** _terms
    cdef Size _length
    cdef double _average, _scale
    cdef object _name
    cdef bytes _owned
    cdef Numbers _pages
    cdef bint occurs(self) except -1
    cdef bytes _list_pages(self)
    cdef int _write_pages(self, BitWriter pages) except -1 nogil
