cimport cython

from gateway_indexer.admission cimport removal, rules
from gateway_indexer.admission.observation cimport Observation, PageAddress
from gateway_indexer.pipeline cimport versions
from gateway_indexer.pipeline.recorder cimport Recorder
from gateway_indexer.pipeline.tally cimport Tally
from gateway_indexer.pipeline.versions cimport Hashes
from gateway_indexer.state.ledger cimport Entry, Ledger
from gateway_indexer.state.site_state cimport SiteState


@cython.final
cdef class ChangeWriter:
    cdef readonly object withdrawals, templates, waiting, lister
    cdef object _held, _batcher, _languages, _steadiness, _released
    cdef readonly Recorder recorder
    cdef SiteState _state
    cdef Ledger _ledger
    cdef Tally _tally

    cpdef bint only_confirms(self, Observation observation) except -1
    cpdef check_marks(self, Observation observation, page)
    cpdef bint send_next(self) except -1
    cdef _learn_marks(self, Observation observation, page)
    cpdef apply(self, Observation observation, outcome)
    cpdef confirm(self, Observation observation, Hashes hashes)
