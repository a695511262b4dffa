from gateway_indexer.traffic.http.model cimport Exchange


cdef tuple _BEARING_ON_CONTENT

cpdef dict content_headers(Exchange exchange)
cpdef content_rules(address)
cpdef long long body_hash(bytes body, dict[str, str] headers, rules) except -1
cpdef long long coded_hash(Exchange exchange, address) except -1
