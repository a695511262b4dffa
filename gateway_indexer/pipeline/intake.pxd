cimport cython

from gateway_indexer.admission cimport rules, sniffing
from gateway_indexer.admission.fresh_cookies cimport FreshCookies
from gateway_indexer.admission.observation cimport Observation, Observer
from gateway_indexer.config.scope cimport Scope
from gateway_indexer.pipeline.change_detector cimport ChangeDetector, QueuedExchange
from gateway_indexer.pipeline.tally cimport Tally
from gateway_indexer.state.site_state cimport SiteState
from gateway_indexer.traffic.http.model cimport Exchange


cpdef bint is_body_wanted(Exchange exchange, Scope scope, bint live) except -1


@cython.final
cdef class Intake:
    cdef SiteState _state
    cdef FreshCookies _fresh_cookies
    cdef object _ranges
    cdef Observer _observer
    cdef ChangeDetector _detector
    cdef Tally _tally
    cdef bint _is_live

    cpdef QueuedExchange screen(self, Observation observation)
