cimport cython

from gateway_indexer.admission.observation cimport Observation


@cython.final
cdef class Coverage:
    cdef object _state, _count
    cdef dict _sites

    cpdef note(self, Observation observation, verdict)
