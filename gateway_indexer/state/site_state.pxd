from gateway_indexer.admission.facts cimport SiteFacts
from gateway_indexer.admission.observation cimport Observation, PageAddress
from gateway_indexer.config.scope cimport Scope
from gateway_indexer.state.home_marks cimport HomeMarks
from gateway_indexer.state.ledger cimport Ledger
from gateway_indexer.state.robots cimport RobotsFiles


cdef class SiteState(SiteFacts):
    cdef readonly Ledger ledger
    cdef readonly RobotsFiles robots
    cdef readonly HomeMarks home_marks
    cdef readonly Scope scope
    cdef readonly object db, expiries, listings, text_blocks, wildcard_hosts, hidden_paths, proxy_headers
    cdef readonly object observer
    cdef readonly bint fetches
    cdef public object blocks, opened_at
    cdef object _login_servers, _site_pages

    cpdef bint is_blocked(self, PageAddress address) except -1
    cpdef bint robots_forbid(self, PageAddress address) except -1
    cpdef bint is_made_up(self, PageAddress address) except -1
    cpdef bint is_indexed(self, PageAddress address) except -1
