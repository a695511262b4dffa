cimport cython

from gateway_indexer.admission cimport removal, requests
from gateway_indexer.admission.observation cimport Observation
from gateway_indexer.pipeline cimport versions
from gateway_indexer.pipeline.change_writer cimport ChangeWriter
from gateway_indexer.state.ledger cimport Ledger
from gateway_indexer.state.site_state cimport SiteState


@cython.final
cdef class Refusals:
    cdef object _lister
    cdef SiteState _state
    cdef Ledger _ledger
    cdef ChangeWriter _writer

    cpdef apply(self, Observation observation, outcome)
    cdef _refuse(self, Observation observation, refusal)
