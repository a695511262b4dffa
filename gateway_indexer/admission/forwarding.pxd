from gateway_indexer.traffic.http.fields cimport Fields
from gateway_indexer.traffic.http.model cimport Exchange

cdef list _appended_chains(Fields headers)
cdef list _peer_chains(Fields headers)
cdef list _standard(Fields headers, str parameter)
cdef list _values(str header)
cdef bytes _address(str text)
