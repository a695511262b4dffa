cimport cython

from gateway_indexer.admission.case cimport Case
from gateway_indexer.exchanges.model cimport Exchange


@cython.final
cdef class Tally:
    cdef readonly object verdicts, names, totals
    cdef object _listener, _answers, _answer_bytes, _reported

    cpdef verdict(self, Case case, verdict)
    cpdef answer(self, Exchange exchange)
