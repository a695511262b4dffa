cimport cython

from gateway_indexer.admission cimport rules
from gateway_indexer.admission.observation cimport Observation
from gateway_indexer.extraction cimport body_hashes
from gateway_indexer.pipeline cimport versions
from gateway_indexer.pipeline.versions cimport Hashes
from gateway_indexer.state.ledger cimport Ledger
from gateway_indexer.state.site_state cimport SiteState


@cython.final
cdef class QueuedExchange:
    cdef readonly Observation observation
    cdef public object refusal
    cdef readonly bint is_ours
    cdef public long long coded_hash
    cdef public object task, sitemap


@cython.final
cdef class ChangeDetector:
    cdef SiteState _state
    cdef Ledger _ledger
    cdef set _being_read
    cdef dict _failures
    cdef Py_ssize_t _failures_weight

    cpdef QueuedExchange screen(self, Observation observation)
    cpdef detect(self, QueuedExchange queued, result, unsent)
    cpdef bint will_need_reading(self, QueuedExchange queued, unsent) except -1
    cdef Hashes _held_hashes(self, Observation observation)
