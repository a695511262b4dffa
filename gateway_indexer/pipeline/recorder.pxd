cimport cython

from gateway_indexer.admission.observation cimport Observation
from gateway_indexer.pipeline.coverage cimport Coverage
from gateway_indexer.pipeline.tally cimport Tally
from gateway_indexer.pipeline.visitors cimport Visitors
from gateway_indexer.state.ledger cimport Entry, Ledger
from gateway_indexer.state.site_state cimport SiteState


@cython.final
cdef class Recorder:
    cdef readonly Coverage coverage
    cdef SiteState _state
    cdef object _batcher
    cdef list _events
    cdef Ledger _ledger
    cdef Tally _tally
    cdef Visitors _visitors

    cpdef conclude(self, Observation observation, verdict)
    cpdef record(self, Observation observation, verdict)
