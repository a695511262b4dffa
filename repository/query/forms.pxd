cimport cython
from repository.format.columns cimport Column
from repository.format.postings cimport MixedList, TermFilter
from repository.native cimport *
from repository.query.cursors cimport ProfileSet

@cython.final
cdef class Form:
    cdef str term
    cdef Size start, end
    cdef ProfileSet admitted

@cython.final
cdef class Vocabulary:
    cdef MixedList postings
    cdef Column _profiles
    cdef Size _profile_count
    cdef dict _languages, _exact, _stemmed
    cdef list[Form] forms(self, str term, bint stemmed)
