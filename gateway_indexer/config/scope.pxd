cimport cython


@cython.final
cdef class SiteScope:
    cdef readonly object settings, proxies, harmless_cookies, lifetime
    cdef readonly str public_host
    cdef readonly bint is_wildcard, asks_terminator, has_content_rules
    cdef readonly tuple anonymous_header
    cdef readonly frozenset harmless_headers
    cdef readonly set start_pages
    cdef object _servers, _include, _exclude, _follow_only, _index_hidden
    cdef frozenset _ports
    cdef bint _has_patterns

    cpdef bint is_served_by(self, bytes server, port) except -1
    cpdef bint excludes(self, str target) except -1


@cython.final
cdef class Scope:
    cdef readonly object config, hosts, servers, proxies, inside
    cdef readonly str network, audience
    cdef readonly list sites
    cdef readonly bint has_proxies
