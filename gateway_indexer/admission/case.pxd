cimport cython

from gateway_indexer.exchanges.model cimport Exchange


@cython.final
cdef class Address:
    cdef readonly str url
    cdef readonly object key
    cdef readonly str host, target
    cdef readonly object site
    cdef readonly tuple tracking
    cdef readonly str port, fault


@cython.final
cdef class Case:
    cdef public Exchange seen, exchange
    cdef public object scope
    cdef public Address address
    cdef public tuple clients
    cdef public bint is_proxied, hosts_disagree
    cdef public object commission
    cdef set _unusual_headers


@cython.final
cdef class Cases:
    cdef object _scope, _cached_address
    cdef set _pass_host_on

    cpdef Case of(self, Exchange exchange)
    cdef Address _address(self, str url)
