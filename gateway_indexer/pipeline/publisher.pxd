cimport cython

from gateway_indexer.admission.case cimport Address, Case
from gateway_indexer.change.ledger cimport Entry, Ledger
from gateway_indexer.change.versions cimport Hashes
from gateway_indexer.pipeline.tally cimport Tally


@cython.final
cdef class Publisher:
    cdef public bint has_room
    cdef readonly object waiting
    cdef object _redirects, _held, _learned, _batcher, _visitors, _steadiness, _newly_listed
    cdef Ledger _ledger
    cdef Tally _tally

    cpdef conclude(self, Case case, verdict)
    cpdef confirm(self, Case case, Hashes hashes)
    cpdef record(self, Case case, verdict)
