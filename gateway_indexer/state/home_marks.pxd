cimport cython

from gateway_indexer.admission.observation cimport Observation, PageAddress


@cython.final
cdef class HomeMarks:
    cdef object _db, _ledger, _listings
    cdef dict _homes, _folders, _records

    cpdef bint is_home(self, PageAddress address) except -1
    cpdef usual(self, Observation observation)
    cdef list _covering(self, Observation observation)
    cdef _record(self, tuple place)
    cdef dict _homes_of(self, PageAddress address)
