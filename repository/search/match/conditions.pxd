cimport cython
from repository.segment.table cimport PageTable
from repository.codec.memory cimport Arena
from repository.codec.bits cimport BitWriter
from repository.native cimport *
from repository.search.match.cursors cimport Cursor, Occurrences, ProfileSet
from repository.search.match.sections cimport path_start

cdef class Condition:
    cdef bint holds(self, Size page) except -1 nogil

@cython.final
cdef class AndCondition(Condition):
    cdef Condition _first, _second

@cython.final
cdef class OrCondition(Condition):
    cdef Condition _first, _second

@cython.final
cdef class NotCondition(Condition):
    cdef Condition _inner

@cython.final
cdef class HasWord(Condition):
    cdef Cursor _cursor

@cython.final
cdef class HasProfile(Condition):
    cdef ProfileSet _profiles

@cython.final
cdef class IsDated(Condition):
    cdef PageTable _table
    cdef u64 _start, _end

@cython.final
cdef class InSection(Condition):
    cdef PageTable _table
    cdef bytes _owned
    cdef Bytes _path
    cdef Size _size

@cython.final
cdef class HasPhrase(Condition):
    cdef list _owned
    cdef Arena _arena
    cdef void** _cursors
    cdef Numbers _offsets
    cdef Size _length, _words
    cdef PageTable _table
    cdef bint _in_title, _in_body, _in_url
    cdef Occurrences _occurrences
    cdef BitWriter starts
    cdef Size count
    cdef inline bint _has(self, Size word, Size page) except -1 nogil
    cdef Size _narrow(self, Cursor cursor, u32 offset, Size count) except -1 nogil
    cdef bint _is_in_field(self, Size page, Size count) except -1 nogil
