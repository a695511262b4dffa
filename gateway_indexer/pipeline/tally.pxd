cimport cython

from gateway_indexer.admission.observation cimport Observation
from gateway_indexer.traffic.http.model cimport Exchange


@cython.final
cdef class _Answers:
    cdef readonly long long count, size


@cython.final
cdef class Tally:
    cdef readonly object names, totals
    cdef object _listener, _reported
    cdef dict _verdicts, _answers

    cpdef verdict(self, Observation observation, verdict)
    cpdef answer(self, Observation observation)
