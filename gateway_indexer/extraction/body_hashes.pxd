from gateway_indexer.traffic.http.model cimport Exchange


cdef tuple _BEARING_ON_CONTENT

cpdef dict content_headers(Exchange exchange)
cpdef content_rules(address)
cpdef body_hash(bytes body, dict[str, str] headers, rules)
cpdef coded_hash(Exchange exchange, address)
