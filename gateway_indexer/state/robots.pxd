cimport cython

from gateway_indexer.admission.observation cimport PageAddress


@cython.final
cdef class RobotsFiles:
    cdef readonly set unapplied
    cdef object _db, _count, _parsed_bytes
    cdef dict _parsed, _answers
    cdef set _naming_us

    cpdef bint forbids(self, PageAddress address) except -1
    cdef _rules(self, str host)
