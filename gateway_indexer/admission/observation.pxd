cimport cython

from gateway_indexer.config.scope cimport Scope, SiteScope
from gateway_indexer.traffic.http.model cimport Exchange


@cython.final
cdef class PageAddress:
    cdef readonly str url
    cdef readonly object key
    cdef readonly str host, target
    cdef readonly SiteScope site
    cdef readonly tuple tracking
    cdef readonly str port, fault


@cython.final
cdef class Observation:
    cdef public Exchange captured, exchange
    cdef public Scope scope
    cdef public PageAddress address
    cdef public tuple clients
    cdef public bint is_proxied, hosts_disagree
    cdef public object origin
    cdef public PageAddress cookie_source
    cdef public str crawler
    cdef public bint is_public_visit
    cdef frozenset _unusual_headers

    cpdef frozenset unusual_headers(self)


@cython.final
cdef class Observer:
    cdef Scope _scope
    cdef dict _addresses, _authorities
    cdef str _agent, _crawler
    cdef set _pass_host_on

    cpdef Observation of(self, Exchange exchange)
    cdef PageAddress _named(self, str canonical, tuple[str, ...] tracking)
    cdef PageAddress _address(self, str url)
    cdef tuple _read(self, str url)


cdef frozenset _USUAL_HEADERS

cdef Observation _observation(Exchange exchange, Scope scope, PageAddress address, tuple[bytes, ...] clients)
cdef bint _same_authority(str first, str second) except -1
